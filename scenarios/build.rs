//! The library and the rules' examples are built into the crate, so a change must rebuild it.

fn main() {
    println!("cargo::rerun-if-changed=library");
    println!("cargo::rerun-if-changed=rules");
}
