//! Directories that a build or a package manager can make again.

use std::ffi::OsStr;

/// Checkpoints skip these when git ignores them, and the guard lets them be deleted.
pub const GENERATED_DIRECTORIES: &[&str] = &[
    ".angular",
    ".astro",
    ".build",
    ".cache",
    ".cxx",
    ".dart_tool",
    ".docusaurus",
    ".eggs",
    ".expo",
    ".gradle",
    ".hypothesis",
    ".mypy_cache",
    ".next",
    ".nox",
    ".nuxt",
    ".nyc_output",
    ".output",
    ".parcel-cache",
    ".pixi",
    ".pnpm-store",
    ".pytest_cache",
    ".ruff_cache",
    ".stack-work",
    ".svelte-kit",
    ".terraform",
    ".tox",
    ".turbo",
    ".venv",
    ".vite",
    ".zig-cache",
    "DerivedData",
    "Pods",
    "__pycache__",
    "_build",
    "_site",
    "bin",
    "bower_components",
    "build",
    "cmake-build-debug",
    "cmake-build-release",
    "coverage",
    "deps",
    "dist",
    "dist-newstyle",
    "elm-stuff",
    "htmlcov",
    "node_modules",
    "obj",
    "out",
    "site-packages",
    "target",
    "vendor",
    "venv",
    "zig-out",
];

/// Dependency directories in which people also keep, and edit, repositories of their own.
pub const EDITED_DEPENDENCIES: [&str; 2] = ["vendor", "deps"];

pub fn is_generated_directory(name: &OsStr) -> bool {
    name.to_str()
        .is_some_and(|name| GENERATED_DIRECTORIES.contains(&name) || name.ends_with(".egg-info"))
}

/// A generated directory in which nobody keeps a repository of their own.
pub fn is_build_directory(name: &OsStr) -> bool {
    is_generated_directory(name) && !EDITED_DEPENDENCIES.iter().any(|edited| name == *edited)
}
