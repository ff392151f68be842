//! The built-in domains are compiled in, and `include_dir` cannot tell Cargo to watch them.

fn main() {
    for folder in ["grammars", "rules", "models"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
