//! Builds the static `scc-guard` that `scc` embeds, or takes the one that `SCC_GUARD_BINARY` names.

#![expect(
    clippy::disallowed_methods,
    clippy::disallowed_macros,
    reason = "a build script runs cargo, and answers on stdout"
)]

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use sha2::{Digest, Sha256};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    println!("cargo::rerun-if-env-changed=SCC_GUARD_BINARY");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let guard = match env::var_os("SCC_GUARD_BINARY") {
        Some(prebuilt) => {
            watch(Path::new(&prebuilt));
            PathBuf::from(prebuilt)
        }
        None => build_guard(&out)?,
    };
    let binary =
        fs::read(&guard).map_err(|error| format!("cannot read `{}`: {error}", guard.display()))?;
    // Hashed here, so that no launch has to.
    println!(
        "cargo::rustc-env=SCC_GUARD_DIGEST={:x}",
        Sha256::digest(&binary)
    );
    Ok(fs::write(out.join("scc-guard"), binary)?)
}

fn build_guard(out: &Path) -> Result<PathBuf> {
    if env::var("CARGO_CFG_TARGET_OS")? != "linux" {
        return Err(
            "the guard runs on Linux: set SCC_GUARD_BINARY to a static Linux build of scc-guard"
                .into(),
        );
    }
    let target = env::var("TARGET")?;
    let profile = if env::var("PROFILE")? == "release" {
        "guard"
    } else {
        "guard-dev"
    };
    // `out` is TARGET_DIR/PROFILE/build/PACKAGE/out, and differs between clippy, test and build.
    let target_directory = out.ancestors().nth(4).unwrap_or(out).join("static-guard");

    let mut cargo = Command::new(env::var("CARGO")?);
    cargo.args([
        "build",
        "--quiet",
        "--package",
        "scc-guard",
        "--profile",
        profile,
        "--target",
        &target,
    ]);
    cargo.arg("--target-dir").arg(&target_directory);
    cargo
        .env("CARGO_ENCODED_RUSTFLAGS", "-Ctarget-feature=+crt-static")
        .env_remove("RUSTC_WORKSPACE_WRAPPER");
    if !cargo.status()?.success() {
        return Err("cannot build the static scc-guard".into());
    }

    let guard = target_directory
        .join(target)
        .join(profile)
        .join("scc-guard");
    // Cargo lists the sources that it read as a make rule.
    let rule = fs::read_to_string(guard.with_extension("d"))?.replace("\\ ", "\0");
    rule.split_whitespace()
        .skip(1)
        .for_each(|source| watch(Path::new(&source.replace('\0', " "))));
    watch(Path::new("../../Cargo.lock"));
    for package in [
        ".",
        "guard",
        "guard/gate",
        "guard/protocol",
        "guard/rules",
        "guard/shell",
    ] {
        watch(&Path::new("../..").join(package).join("Cargo.toml"));
    }
    Ok(guard)
}

fn watch(path: &Path) {
    println!("cargo::rerun-if-changed={}", path.display());
}
