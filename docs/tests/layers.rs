//! Imports within `repnet` only go down, as ARCHITECTURE.md draws them.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use walkdir::WalkDir;

/// From the bottom up. A module may import only from earlier lines.
const LAYERS: &[&[&str]] = &[
    &["hash", "hooks", "login", "replay_error", "save_error", "secret", "seen", "stats", "ticker"],
    &["error"],
    &["limits", "workers"],
    &["store"],
    &["event", "reflect"],
    &["session", "time", "wire"],
    &["queue"],
    &["context"],
    &["authority", "replica"],
    &["world"],
    &["protocol"],
    &["profile", "replay"],
    &["save"],
    &["client", "server"],
    &["testing"],
];

fn layer(module: &str) -> Option<usize> {
    LAYERS.iter().position(|modules| modules.contains(&module))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
        .filter(|it| !it.is_empty())
}

/// The first name of each path that starts with `crate::`, outside comments.
fn imports(source: &str) -> Vec<String> {
    let code = Vec::from_iter(source.lines().filter_map(|line| line.split("//").next())).join("\n");
    let paths = code.split("crate::").skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(list) => list.split("};").next().unwrap_or_default().split(',').collect(),
        None => vec![rest],
    });
    paths.filter_map(|path| words(path).next()).map(String::from).collect()
}

#[test]
fn no_module_of_repnet_imports_one_above_or_beside_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../repnet/src");
    let lib = fs::read_to_string(root.join("lib.rs")).unwrap();
    let mut homes = BTreeMap::new();
    for export in lib.split("\npub use ").skip(1).filter_map(|rest| rest.split(';').next()) {
        let module = words(export).next().unwrap();
        homes.extend(words(export).skip(1).map(|item| (item, module)));
    }

    let mut checked = 0;
    for file in WalkDir::new(&root).into_iter().map(Result::unwrap).filter(|it| it.path().is_file())
    {
        let path = file.path().strip_prefix(&root).unwrap().to_str().unwrap();
        let module = words(path).next().filter(|&module| module != "lib");
        let Some(module) = module else { continue };
        let own = layer(module).unwrap_or_else(|| panic!("give `{module}` a layer"));
        for name in imports(&fs::read_to_string(file.path()).unwrap()) {
            let home = homes.get(&*name).copied().unwrap_or(&name);
            if let Some(theirs) = layer(home).filter(|_| home != module) {
                assert!(theirs < own, "{path} imports `{name}` from `{home}`");
                checked += 1;
            }
        }
    }
    assert!(checked > 100, "only {checked} imports were found");
}
