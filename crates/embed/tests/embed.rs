use gallop_base::Pos;
use gallop_embed::{File, Source, fs_entries, resolve};

fn files(patterns: &str) -> Result<Vec<File>, String> {
    let dir = tempfile::Builder::new().prefix("[a] 日本").tempdir().unwrap();
    let names = "a.txt b.txt .top s/x s/.h s/_d/y s/.git/c s/m/go.mod s/m/z s/t/日本 s-u/v empty/.h odd/a:b";
    for name in names.split(' ') {
        let path = dir.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, name).unwrap();
    }
    std::os::unix::fs::symlink("s", dir.path().join("link")).unwrap();
    let patterns = gallop_go_syntax::embed_patterns(patterns, Pos::NONE).unwrap();
    resolve(Source::Dir { dir: dir.path(), follow_symlinks: false }, &patterns)
        .map(|embeds| embeds.all())
        .map_err(|error| error.message)
}

#[test]
fn patterns_follow_the_rules_of_go() {
    for (patterns, expected) in [
        ("*.txt a.txt", "a.txt b.txt"),
        ("[^a].t?t .*", ".top b.txt"),
        ("s", "s/t/日本 s/x"),
        ("all:s", "s/.h s/_d/y s/t/日本 s/x"),
        ("s/_d s/.h", "s/.h s/_d/y"),
    ] {
        let files = files(patterns).unwrap();
        assert_eq!(Vec::from_iter(files.iter().map(|file| file.name.as_str())).join(" "), expected);
        assert!(files.iter().all(|file| file.size == file.name.len() as u64));
    }
}

#[test]
fn errors_name_their_cause() {
    for (pattern, error) in [
        ("../a", "invalid pattern syntax"),
        ("[a", "invalid pattern syntax"),
        ("none", "no matching files found"),
        ("s/m/z", "cannot embed file s/m/z: in different module"),
        ("s/.git", "cannot embed directory s/.git: invalid name .git"),
        ("empty", "cannot embed directory empty: contains no embeddable files"),
        ("odd", "cannot embed file odd/a:b: invalid name a:b"),
        ("link", "cannot embed irregular file link"),
        ("link/x", "cannot embed file link/x: in non-directory link"),
    ] {
        assert_eq!(files(pattern), Err(format!("pattern {pattern}: {error}")));
    }
}

#[test]
fn a_file_system_is_sorted_by_folder_then_name() {
    let files = files("s s-u a.txt").unwrap();
    let names = Vec::from_iter(fs_entries(&files).iter().map(|entry| entry.0));
    assert_eq!(names, ["a.txt", "s/", "s-u/", "s/t/", "s/x", "s-u/v", "s/t/日本"]);
}
