//! The toolchains that `scc` knows more about than their names.

use scc_config::format::Toolchain;

/// What is particular to one toolchain. Any other name is the conda-forge package of that name.
pub struct KnownTool {
    pub name: &'static str,
    /// The version applies to the first. With none, it is the package of the toolchain's name.
    pub packages: &'static [&'static str],
    /// The toolchain that it cannot work without, and patterns for the packages that this replaces.
    pub needs: Option<(&'static str, &'static [&'static str])>,
    /// Its programs, besides the one of its own name.
    programs: &'static [&'static str],
    /// `{}` stands for the toolchain's directory, and a leading `~` for the sandbox's home.
    pub variables: &'static [(&'static str, &'static str)],
}

const PLAIN: KnownTool = KnownTool {
    name: "",
    packages: &[],
    needs: None,
    programs: &[],
    variables: &[],
};
const ON_NODE: KnownTool = KnownTool {
    needs: Some(("node", &["nodejs"])),
    ..PLAIN
};
const ON_JAVA: KnownTool = KnownTool {
    needs: Some(("java", &["openjdk"])),
    ..PLAIN
};

const KNOWN: &[KnownTool] = &[
    KnownTool {
        name: "python",
        packages: &["python", "pip"],
        programs: &["python3", "pip", "pip3"],
        ..PLAIN
    },
    KnownTool {
        name: "uv",
        programs: &["uvx"],
        ..PLAIN
    },
    KnownTool {
        name: "poetry",
        variables: &[("POETRY_VIRTUALENVS_IN_PROJECT", "true")],
        ..PLAIN
    },
    KnownTool {
        name: "node",
        packages: &["nodejs"],
        programs: &["npm", "npx", "corepack"],
        variables: &[("npm_config_prefix", "~/.local")],
        ..PLAIN
    },
    // Left to itself, pnpm puts its store in the workspace, to have it on the same file system.
    KnownTool {
        name: "pnpm",
        programs: &["pnpx"],
        variables: &[
            ("npm_config_store_dir", "~/.cache/pnpm-store"),
            ("pnpm_config_store_dir", "~/.cache/pnpm-store"),
        ],
        ..ON_NODE
    },
    KnownTool {
        name: "yarn",
        ..ON_NODE
    },
    KnownTool {
        name: "rust",
        needs: Some(("c", &["gcc_impl_*", "sysroot_*"])),
        programs: &["cargo", "rustc", "rustfmt"],
        ..PLAIN
    },
    // The standard library's `net` and the race detector use a C compiler.
    KnownTool {
        name: "go",
        needs: Some(("c", &[])),
        programs: &["gofmt"],
        variables: &[("CGO_ENABLED", "1")],
        ..PLAIN
    },
    KnownTool {
        name: "java",
        packages: &["openjdk"],
        programs: &["javac"],
        variables: &[("JAVA_HOME", "{}/lib/jvm")],
        ..PLAIN
    },
    KnownTool {
        name: "maven",
        programs: &["mvn"],
        ..ON_JAVA
    },
    KnownTool {
        name: "gradle",
        ..ON_JAVA
    },
    KnownTool {
        name: "ruby",
        needs: Some(("c", &[])),
        programs: &["gem", "bundle", "rake"],
        variables: &[("GEM_HOME", "~/.cache/gem")],
        ..PLAIN
    },
    KnownTool {
        name: "c",
        packages: &["gcc", "gxx", "binutils", "make", "pkg-config"],
        programs: &["cc", "c++", "gcc", "g++", "ld", "ar", "pkg-config"],
        ..PLAIN
    },
    KnownTool {
        name: "bun",
        ..PLAIN
    },
    KnownTool {
        name: "cmake",
        programs: &["ctest"],
        ..PLAIN
    },
    KnownTool {
        name: "deno",
        ..PLAIN
    },
    KnownTool {
        name: "just",
        ..PLAIN
    },
    KnownTool {
        name: "lefthook",
        ..PLAIN
    },
    KnownTool {
        name: "meson",
        ..PLAIN
    },
    KnownTool {
        name: "ninja",
        ..PLAIN
    },
    KnownTool {
        name: "pipenv",
        ..PLAIN
    },
    KnownTool {
        name: "pre-commit",
        ..PLAIN
    },
    KnownTool {
        name: "shellcheck",
        ..PLAIN
    },
];

impl KnownTool {
    pub fn named(name: &str) -> Option<&'static Self> {
        KNOWN.iter().find(|known| known.name == name)
    }

    pub fn providing(program: &str) -> Option<&'static Self> {
        KNOWN
            .iter()
            .find(|known| known.name == program || known.programs.contains(&program))
    }

    /// A program whose presence shows that a sandbox has such a toolchain.
    pub fn main_program(&self) -> &'static str {
        if matches!(self.name, "c" | "maven" | "rust") {
            self.programs[0]
        } else {
            self.name
        }
    }

    pub fn of(toolchain: &Toolchain) -> &'static Self {
        Self::named(toolchain.name()).unwrap_or(&PLAIN)
    }
}
