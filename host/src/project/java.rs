//! Java, with Maven or Gradle.

use super::needs::Needs;
use super::range::numbers;
use super::tree::ProjectTree;

const GRADLE_FILES: [&str; 4] = [
    "settings.gradle",
    "settings.gradle.kts",
    "build.gradle",
    "build.gradle.kts",
];

/// What stands before the version of Java that a build compiles for.
const LEVEL_MARKS: [&str; 7] = [
    "<maven.compiler.release>",
    "<maven.compiler.source>",
    "<java.version>",
    "<release>",
    "<source>",
    "JavaVersion.VERSION_",
    "sourceCompatibility",
];
/// What stands before the version of a JDK that Gradle insists on.
const EXACT_MARKS: [&str; 2] = ["JavaLanguageVersion.of(", "jvmToolchain("];

pub(super) fn detect(tree: &ProjectTree, needs: &mut Needs) {
    // One JDK has to serve every module.
    let [modules, scripts] = [&["pom.xml"][..], &GRADLE_FILES].map(|names| {
        tree.named(names)
            .map(|file| tree.text(file))
            .collect::<String>()
    });
    for pom in tree
        .named(&["pom.xml"])
        .filter(|pom| !tree.is_below(pom, &["pom.xml"]))
    {
        needs.want(
            "java",
            &jdk_for(number_after(&modules, &LEVEL_MARKS)).to_string(),
            pom,
        );
        needs.want("maven", "3", pom);
        let compile = "mvn --batch-mode test-compile";
        needs.install(pom, compile, compile);
    }

    let is_first_in_directory =
        |file: &&str| GRADLE_FILES.iter().find_map(|name| tree.beside(file, name)) == Some(file);
    for file in tree
        .named(&GRADLE_FILES)
        .filter(is_first_in_directory)
        .filter(|file| !tree.is_below(file, &GRADLE_FILES))
    {
        let wrapper = tree
            .beside(file, "gradle/wrapper/gradle-wrapper.properties")
            .map(|it| tree.text(it))
            .unwrap_or_default();
        let gradle = wrapper
            .split("/gradle-")
            .skip(1)
            .map(numbers)
            .find(|it| !it.is_empty())
            .unwrap_or_default();
        // Each Gradle runs only on the JDKs that came before it.
        let newest_jdk = match gradle[..] {
            [] => u32::MAX,
            _ if gradle[..] < [7, 3][..] => 11,
            _ if gradle[..] < [8, 5][..] => 17,
            _ => u32::MAX,
        };
        let jdk = number_after(&scripts, &EXACT_MARKS)
            .unwrap_or(jdk_for(number_after(&scripts, &LEVEL_MARKS)).min(newest_jdk));
        let oldest_jdk = if gradle.first().is_none_or(|major| *major >= 9) {
            17
        } else {
            8
        };
        if jdk < oldest_jdk {
            needs.notes.push(format!(
                "`{file}` asks for JDK {jdk}, and Gradle itself needs {oldest_jdk}; a sandbox has only one"
            ));
        }
        needs.want("java", &jdk.max(oldest_jdk).to_string(), file);
        // conda-forge has none before 5. There is then a wrapper, which fetches its own.
        if gradle.first().is_none_or(|major| *major >= 5) {
            needs.want(
                "gradle",
                &gradle.first().map(u32::to_string).unwrap_or_default(),
                file,
            );
        }

        let program = if tree.beside(file, "gradlew").is_some() {
            "sh gradlew"
        } else {
            "gradle"
        };
        let resolve = format!("{program} --no-daemon dependencies");
        // That task succeeds even if no repository answers, and marks what it could not get.
        needs.install(
            file,
            &resolve,
            &format!("{resolve} >/tmp/report && ! grep FAILED /tmp/report"),
        );
        needs.keep_private(file, ".gradle");
    }
}

/// The oldest long-term JDK that is not too old for today's build tools, and can compile for this
/// level.
fn jdk_for(level: Option<u32>) -> u32 {
    match level {
        Some(..=5) => 8,
        Some(..=7) => 11,
        Some(..=17) => 17,
        None | Some(..=21) => 21,
        Some(level) => level.max(25),
    }
}

/// The highest version that follows one of the marks. `1.8` and `1_8` are 8.
fn number_after(text: &str, marks: &[&str]) -> Option<u32> {
    let rests = marks.iter().flat_map(|mark| text.split(mark).skip(1));
    let version = |rest: &str| {
        let start: String = rest
            .trim_start_matches([' ', '=', '"', '\''])
            .chars()
            .take(8)
            .collect();
        numbers(&start.replace('_', "."))
            .into_iter()
            .find(|number| *number != 1)
    };
    rests.filter_map(version).max()
}
