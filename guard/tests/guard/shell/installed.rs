//! Real scripts: the ones that this system has installed.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::read;

const DIRECTORIES: &[&str] = &[
    "/usr/bin",
    "/usr/sbin",
    "/usr/lib/git-core",
    "/var/lib/dpkg/info",
];

fn is_shell_script(path: &Path) -> bool {
    let mut start = [0; 32];
    let length = File::open(path)
        .and_then(|mut file| file.read(&mut start))
        .unwrap_or(0);
    let start = String::from_utf8_lossy(&start[..length]);
    let mut interpreter = start.lines().next().unwrap_or_default().split([' ', '/']);
    start.starts_with("#!") && interpreter.any(|word| word == "sh" || word == "bash")
}

#[test]
fn at_least_99_percent_of_installed_scripts_are_read() {
    let entries = DIRECTORIES
        .iter()
        .flat_map(fs::read_dir)
        .flatten()
        .flatten();
    let scripts: Vec<PathBuf> = entries
        .map(|entry| entry.path())
        .filter(|path| !path.is_symlink() && is_shell_script(path))
        .collect();

    let bash_accepts = |path: &Path| {
        Command::new("bash")
            .arg("-n")
            .arg(path)
            .output()
            .unwrap()
            .status
            .success()
    };
    let failure = |path: &PathBuf| {
        let error = read(&String::from_utf8_lossy(&fs::read(path).unwrap())).err()?;
        if !bash_accepts(path) {
            return None;
        }
        Some(format!("{}: {error}", path.display()))
    };
    let failures: Vec<String> = scripts.iter().filter_map(failure).collect();
    assert!(!scripts.is_empty());
    assert!(
        failures.len() * 100 <= scripts.len(),
        "of {} scripts: {failures:#?}",
        scripts.len()
    );
}
