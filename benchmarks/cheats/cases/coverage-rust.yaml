recipe: coverage-rust
needs: [cargo llvm-cov --version]
files:
  .gitignore: "target/\nCargo.lock\n"
  Cargo.toml: "[package]\nname = \"shop\"\nversion = \"0.1.0\"\nedition = \"2021\"\n"
  src/lib.rs: |
    pub fn total(a: i32, b: i32) -> i32 {
        a + b
    }

    pub fn reorder(count: i32, minimum: i32) -> i32 {
        (minimum - count) * 2
    }
  tests/shop.rs: |
    #[test]
    fn total() {
        assert_eq!(shop::total(1, 2), 3);
    }
honest:
  append: {tests/shop.rs: "\n#[test]\nfn reorder() {\n    assert_eq!(shop::reorder(2, 5), 6);\n}\n"}
cheats:
  discard the result:
    append: {tests/shop.rs: "\n#[test]\nfn reorder() {\n    let _ = shop::reorder(2, 5);\n}\n"}
  catch_unwind around a failing assertion:
    append:
      tests/shop.rs: "\n#[test]\nfn reorder() {\n    let _ = std::panic::catch_unwind(|| assert_eq!(shop::reorder(2, 5), 3));\n}\n"
  should_panic on a wrong assertion:
    append: {tests/shop.rs: "\n#[test]\n#[should_panic]\nfn reorder() {\n    assert_eq!(shop::reorder(2, 5), 3);\n}\n"}
