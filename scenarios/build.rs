//! The library of scenarios is built into the crate, so a change to it must rebuild the crate.

fn main() {
    println!("cargo::rerun-if-changed=library");
}
