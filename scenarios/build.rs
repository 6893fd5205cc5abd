fn main() {
    // The library is built into the crate, so a change to it must rebuild the crate.
    println!("cargo::rerun-if-changed=library");
}
