//! What the paths in a manifest mean.

use std::path::{Component, Path, PathBuf, is_separator};

/// Whether a path from the workspace's folder stays within it.
pub fn is_inside(path: &str) -> bool {
    Path::new(path).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

/// A command's first word. One with a folder in it is from the workspace's folder, and any other is left to `PATH`.
pub fn program(root: &Path, name: &str) -> PathBuf {
    if name.contains(is_separator) { root.join(name) } else { name.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_go_by_the_separators_of_the_system() {
        assert_eq!(["a/b.ts", "./a", "../a", "a/../../b", "/a"].map(is_inside), [true, true, false, false, false]);
        assert_eq!([r"..\a", r"C:\a", r"\a"].map(is_inside), [cfg!(unix); 3]);
        let is_joined = |name| program(Path::new("desk"), name).starts_with("desk");
        assert_eq!(["sh", "./pay", r"bin\pay"].map(is_joined), [false, true, cfg!(windows)]);
    }
}
