//! No modules import each other in a circle, apart from a module and its own children.
//!
//! Two modules are compared at the level where their paths part: an import of `b::y` by `a::x` is
//! an edge from `a` to `b`. A name that the crate's root re-exports counts as its own module's.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use syn::{UseTree, visit::Visit};

type ModulePath = Vec<String>;
/// The siblings that each module imports.
type Graph = BTreeMap<ModulePath, BTreeSet<ModulePath>>;

/// Reads every module under a folder, by its path from the crate's root.
fn read_modules(folder: &Path, parent: &[String], modules: &mut BTreeMap<ModulePath, String>) {
    for entry in fs::read_dir(folder).unwrap() {
        let file = entry.unwrap().path();
        let name = file.file_stem().unwrap().to_str().unwrap();
        let mut module = parent.to_vec();
        if !["mod", "lib", "main"].contains(&name) {
            module.push(name.to_owned());
        }
        if file.is_dir() {
            read_modules(&file, &module, modules);
        } else if file.extension().is_some_and(|extension| extension == "rs") {
            modules.insert(module, fs::read_to_string(file).unwrap());
        }
    }
}

/// Gathers the paths that a file names, in `use` items and anywhere else.
#[derive(Default)]
struct Paths(Vec<Vec<String>>);

impl Paths {
    fn add_tree(&mut self, prefix: &[String], tree: &UseTree) {
        let extended = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
        match tree {
            UseTree::Path(path) => self.add_tree(&extended(&path.ident), &path.tree),
            UseTree::Name(name) => self.0.push(extended(&name.ident)),
            UseTree::Rename(rename) => self.0.push(extended(&rename.ident)),
            UseTree::Glob(_) => self.0.push(prefix.to_vec()),
            UseTree::Group(group) => {
                for tree in &group.items {
                    self.add_tree(prefix, tree);
                }
            }
        }
    }
}

impl Visit<'_> for Paths {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_tree(&[], &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let segments = path.segments.iter();
        let names = segments.map(|segment| segment.ident.to_string());
        self.0.push(names.collect());
        syn::visit::visit_path(self, path);
    }

    /// Unit tests may import anything.
    fn visit_item_mod(&mut self, _tests: &syn::ItemMod) {}

    /// `pub(crate)` and `pub(super)` import nothing.
    fn visit_visibility(&mut self, _visibility: &syn::Visibility) {}
}

/// Returns a path from the crate's root, if the path starts with `crate` or `super`.
fn absolute(path: &[String], module: &[String]) -> Option<ModulePath> {
    match path.first()?.as_str() {
        "crate" => Some(path[1..].to_vec()),
        "super" => {
            let levels = path.iter().take_while(|name| *name == "super").count();
            Some([&module[..module.len() - levels], &path[levels..]].concat())
        }
        _ => None,
    }
}

fn paths_in(source: &str) -> Vec<Vec<String>> {
    let mut paths = Paths::default();
    paths.visit_file(&syn::parse_file(source).unwrap());
    paths.0
}

fn import_graph(modules: &BTreeMap<ModulePath, String>) -> Graph {
    let root_paths = paths_in(&modules[&ModulePath::new()]);
    let mut graph = Graph::new();
    for (module, source) in modules {
        for path in paths_in(source) {
            let Some(mut target) = absolute(&path, module) else {
                continue;
            };
            let mut candidates = root_paths.iter();
            if let Some(reexport) = candidates.find(|path| path.last() == target.first()) {
                target = reexport.clone();
            }
            let pairs = module.iter().zip(&target);
            let shared = pairs.take_while(|(ours, theirs)| ours == theirs).count();
            let is_own_family = shared == module.len() || shared == target.len();
            if !is_own_family && modules.contains_key(&target[..=shared]) {
                let importer = module[..=shared].to_vec();
                let imported = target[..=shared].to_vec();
                graph.entry(importer).or_default().insert(imported);
            }
        }
    }
    graph
}

/// Returns the modules that are in a circle, or that import one which is.
fn modules_in_circles(mut graph: Graph) -> Vec<ModulePath> {
    // A module that imports nothing that is left cannot be in a circle.
    loop {
        let left: BTreeSet<ModulePath> = graph.keys().cloned().collect();
        graph.retain(|_, imports| !imports.is_disjoint(&left));
        if graph.len() == left.len() {
            return graph.into_keys().collect();
        }
    }
}

#[test]
fn no_modules_import_each_other() {
    for folder in [
        "client/src",
        "document/src",
        "report/src",
        "scenarios/src",
        "server/src",
        "simulator/src",
        "src",
    ] {
        let mut modules = BTreeMap::new();
        read_modules(Path::new(folder), &[], &mut modules);
        let graph = import_graph(&modules);
        assert!(!graph.is_empty(), "{folder} has no imports");
        let circles = modules_in_circles(graph);
        assert!(circles.is_empty(), "{folder}: {circles:?}");
    }
}

#[test]
fn a_circle_is_noticed() {
    let path = |text: &str| -> ModulePath { text.split("::").map(str::to_owned).collect() };
    let modules = BTreeMap::from([
        (ModulePath::new(), "pub use b::B;".to_owned()),
        (path("a"), "use crate::{B, c::C};".to_owned()),
        (path("b"), String::new()),
        (
            path("b::inner"),
            "fn f() { super::super::a::g() }".to_owned(),
        ),
        (path("c"), String::new()),
    ]);
    let circles = modules_in_circles(import_graph(&modules));
    assert_eq!(circles, [path("a"), path("b")]);
}
