//! The report, as Chromium draws it.

use std::os::unix::fs::MetadataExt;
use std::process::Command;

use crate::support::{Folder, run};

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync \
    --disable-background-networking --disable-component-update --enable-logging=stderr \
    --window-size=1280,900 --dump-dom";

/// The document once its scripts have run, without them.
struct Page(String);

impl Page {
    fn of(folder: &Folder, arguments: &str) -> Self {
        folder.run(&format!("{arguments} --report report.html"), 0);
        let home = folder.0.path();
        let mut chromium = Command::new("chromium");
        chromium.args(FLAGS.split(' ')).arg(format!("--user-data-dir={}/profile", home.display()));
        // Chromium does not start as root with its sandbox. This user made the folder.
        if home.metadata().unwrap().uid() == 0 {
            chromium.arg("--no-sandbox");
        }
        let (document, log) = run(chromium.arg(home.join("report.html")), 0);
        // An exception shows here, and so does any load that the page's policy blocks.
        assert!(!log.contains(":CONSOLE"), "{log}");
        let pieces = document.split("</script>");
        Self(pieces.map(|piece| piece.split_once("<script").map_or(piece, |it| it.0)).collect())
    }

    fn figure(&self, id: &str) -> &str {
        let (_, rest) = self.0.split_once(&format!(r#"<figure id="{id}">"#)).expect(id);
        rest.split_once("</figure>").unwrap().0
    }

    /// The drawn elements of a class.
    fn count(&self, figure: &str, class: &str) -> usize {
        self.figure(figure).matches(&format!(r#"class="{class}""#)).count()
    }
}

#[test]
fn every_chart_is_drawn_and_the_tables_are_the_terminals() {
    let folder = Folder::of("fabric");
    let arguments = "--topology leaf-spine:4x2x2 --workload permutation:200KB --seeds 3";
    let page = Page::of(&folder, arguments);
    // A bar, an ideal and three seeds for each balancer.
    assert_eq!(page.count("makespan", "point"), 2 * 5);
    // Each balancer also has a line in the legend.
    assert_eq!(page.count("throughput", "js-line"), 2 * 2);
    assert_eq!(page.count("latency", "js-line"), 2 * 3);
    assert_eq!(page.count("loads", "js-line"), 2 * 2);
    for map in ["topology-ecmp", "topology-heddle"] {
        // Sixteen links, and the legend's six bands.
        assert_eq!(page.count(map, "js-line"), 16 + 6);
    }
    assert!(page.figure("topology-ecmp").contains("spine1</text>"));
    assert!(page.figure("traffic").contains("data:image/png"));
    assert!(page.figure("traffic").contains(">host7</text>"));

    let (text, _) = folder.run(arguments, 0);
    for row in text.lines().filter(|line| line.starts_with("heddle")) {
        let cells = Vec::from_iter(row.split_whitespace()).join(r#"</td><td class="number">"#);
        assert!(page.0.contains(&cells), "{row}");
    }
}

#[test]
fn names_stay_text() {
    let name = "</script><b>$$x$$&lt;";
    let subnet = include_str!("../../../sim/fabrics/ibnetdiscover-two-rails.txt");
    let folder = Folder::of("fabric").with("<i>net", subnet.replace("gpu", name));
    let page = Page::of(&folder, "--topology <i>net --workload incast:10KB --balance ecmp");
    let shown = "&lt;/script&gt;&lt;b&gt;$$x$$&amp;lt;1 mlx5_0</text>";
    assert!(page.figure("traffic").contains(shown));
    assert!(page.0.contains("<dd>&lt;i&gt;net: "));
}

#[test]
fn a_stopped_run_of_sixteen_thousand_hosts_makes_a_small_page() {
    let folder = Folder::of("fabric");
    let arguments = "--topology fat-tree:40 --workload permutation:1KB --balance ecmp --until 12us";
    let page = Page::of(&folder, arguments);
    assert!(folder.read("report.html").len() < 6_000_000);
    assert!((100..3000).contains(&page.count("topology-ecmp", "js-line")));
    assert!(page.figure("traffic").contains(">host0 to host124</text>"));
    assert!(page.0.contains("1 of 1 runs did not finish"));
}
