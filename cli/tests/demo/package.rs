//! The package is unpacked, and never installed.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::HEDDLE;

const PACKAGING: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../packaging");
const ROLES: [&str; 3] = ["agent", "controller", "orchestrator"];

/// Runs a script in a folder, with no cargo in its environment. It must succeed. Returns all that it says.
fn bash(folder: &Path, script: &str) -> String {
    let mut bash = Command::new("bash");
    bash.current_dir(folder).env_clear().env("PATH", "/usr/bin:/bin");
    bash.env("HEDDLE", HEDDLE).env("PACKAGING", PACKAGING).args(["-ec", script]);
    let output = bash.output().unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{script}: {said}");
    said
}

fn packaged(file: &str) -> String {
    fs::read_to_string(Path::new(PACKAGING).join(file)).unwrap()
}

/// A file's examples, of which the prose has two `#`.
fn uncommented(text: &str) -> String {
    text.lines().map(|line| line.strip_prefix('#').unwrap_or(line).to_owned() + "\n").collect()
}

#[test]
fn the_unpacked_package_works_away_from_the_checkout() {
    let folder = TempDir::new().unwrap();
    let run = |script: &str| bash(folder.path(), script);
    run(
        r#"dpkg-deb --raw-extract "$(DPKG_DEB_COMPRESSOR_TYPE=none "$PACKAGING/build-deb" "$HEDDLE" .)" root
           cd root
           md5sum --check --quiet DEBIAN/md5sums
           for script in DEBIAN/p*; do sh -n $script; done
           ls usr/share/man/man1/heddle{,-agent,-firmware-flash}.1.gz usr/share/doc/heddle/docs/deployment.md
           ls usr/share/{zsh/*/_heddle,fish/*/heddle.fish,heddle/monitoring/{alerts.yml,grafana.json}}"#,
    );
    assert!(run("dpkg-deb --field *.deb Depends").contains("libc6 (>= "));
    assert!(run("cat root/DEBIAN/conffiles").lines().any(|it| it == "/etc/heddle/heddle.toml"));

    let replay = "root/usr/bin/heddle replay --json root/usr/share/heddle/captures/ipv4_ud_send.pcap 2>/dev/null";
    assert!(serde_json::from_str::<Value>(&run(replay)).unwrap()["roce"].as_u64() > Some(0));
    assert!(run("root/usr/bin/heddle demo --duration 1s").contains("Dashboard: http://127.0.0.1:"));

    let complete = "source root/usr/share/bash-completion/completions/heddle
                    COMP_WORDS=(heddle demo --dur) COMP_CWORD=2
                    _heddle heddle --dur demo
                    echo $COMPREPLY";
    assert_eq!(run(complete), "--duration\n");
}

#[test]
fn systemd_accepts_the_units_and_finds_them_confined() {
    let folder = TempDir::new().unwrap();
    for role in ROLES {
        let name = format!("heddle-{role}.service");
        let unit = packaged(&format!("systemd/{name}")).replace("/usr/bin/heddle", HEDDLE);
        fs::write(folder.path().join(&name), unit).unwrap();
        // A misspelt key is only a warning. The host's own units may have those too.
        let said = bash(folder.path(), &format!("systemd-analyze verify --man=no ./{name}"));
        assert!(!said.contains("heddle"), "{said}");
        // Exposure is out of 100, and a unit with no confinement has 96.
        bash(
            folder.path(),
            &format!("systemd-analyze security --offline=yes --threshold=30 ./{name}"),
        );
    }
}

#[cfg(feature = "etcd")]
#[test]
fn the_units_and_their_examples_use_options_that_exist() {
    for role in ROLES {
        let defaults = Path::new(PACKAGING).join(format!("etc/default/heddle-{role}"));
        let text = packaged(&format!("systemd/heddle-{role}.service"))
            + &fs::read_to_string(defaults).unwrap_or_default();
        let help = bash(Path::new("/"), &format!(r#""$HEDDLE" {role} --help"#));
        let options =
            Vec::from_iter(text.split([' ', '"', '\n', '.']).filter(|it| it.starts_with("--")));
        assert!(!options.is_empty());
        for option in options {
            assert!(help.split_whitespace().any(|known| known == option), "{role} {option}");
        }
    }
}

#[test]
fn the_example_configuration_is_a_wire_and_each_of_its_examples_works() {
    let folder = TempDir::new().unwrap();
    let check = |text: &str| {
        fs::write(folder.path().join("heddle.toml"), text).unwrap();
        let said = bash(folder.path(), r#""$HEDDLE" check heddle.toml --json 2>/dev/null"#);
        serde_json::from_str::<Value>(&said).expect(&said)
    };
    let shipped = packaged("etc/heddle/heddle.toml");
    assert_eq!(check(&shipped), check(""));

    let examples = uncommented(&shipped);
    examples.match_indices("\n\n#").for_each(|(end, _)| drop(check(&examples[..end])));
    let all = check(&examples);
    // This folder lacks the certificates that the example of a cluster names.
    let [warning] = &all["warnings"].as_array().unwrap()[..] else { panic!("{all}") };
    assert!(warning.as_str().unwrap().contains("would not start here: cannot use tls/ca.pem"));
    assert_eq!(
        (&all["spray"]["priority"], &all["tenants"][1]["name"]),
        (&3.into(), &"storage".into())
    );
}

#[test]
fn the_udev_rule_names_the_card() {
    use heddle_abi::pci::{DEVICE, VENDOR};
    let ids = format!(r#"ATTR{{vendor}}=="{VENDOR:#06x}", ATTR{{device}}=="{DEVICE:#06x}""#);
    assert!(packaged("udev/60-heddle.rules").contains(&ids));
}
