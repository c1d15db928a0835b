//! The dashboard, as Chromium draws it.

use std::time::Instant;

use serde_json::json;

use crate::browser::Browser;
use crate::http::PATIENCE;
use crate::world::{Served, World};

/// The last chart of a view to be drawn.
fn wait_for_view(browser: &Browser, title: &str) {
    browser.wait_for("h1", title);
    browser.wait_for("#round-trips .js-line", "");
}

#[test]
fn a_link_that_degrades_shows_live_and_clicks_lead_to_its_queue_record() {
    let mut world = World::new(6, 12, "");
    world.run(40);
    let served = Served::new(world);
    let browser = Browser::open(&served.address);
    wait_for_view(&browser, "Cluster");
    assert_eq!(browser.eval("location.href.includes('key')"), json!(false));
    assert_eq!(browser.texts(".vitals b")[..3], ["All well", "5.76 Tb/s", "8.00 µs"]);
    assert_eq!(browser.texts("#heat-map image").len(), 1);
    assert_eq!(browser.texts("#rates .scatterlayer .js-line").len(), 2);
    // A line from each rack to the fabric, and arcs to its neighbours and to the rack opposite.
    assert_eq!(browser.texts("#map .scatterlayer .js-line").len(), 6 + 6 + 3);
    assert!(browser.texts("#heat-map .point").is_empty());

    {
        let mut world = served.world.0.lock().unwrap();
        world.is_losing = true;
        world.silent.push((2, 1));
        world.run(20);
    }
    browser.wait_for("#attention li", "rack2 › gpu2-6");
    browser.wait_for("#heat-map .point", "");
    browser.screenshot("cluster");

    browser.click("#attention li a");
    wait_for_view(&browser, "rack2");
    assert_eq!(browser.texts(".tile.sick b"), ["gpu2-5", "gpu2-6", "gpu2-7"]);
    assert_eq!(browser.texts(".tile.silent b"), ["gpu2-1"]);
    // Its neighbours lose only on their paths to it, so its link alone is to blame.
    let lossy = "document.querySelector('#map div').data.find(it => it.name == 'over 1%')";
    let ends_at_the_fabric =
        format!("{lossy}.y.filter((y, at, all) => y == 1 && all[at - 2] === 0)");
    assert_eq!(browser.eval(&ends_at_the_fabric), json!([1]));
    browser.screenshot("rack");

    // The seventh mark of the chart, and not its tile.
    browser.click("#map .scatterlayer .trace:last-child .point:nth-child(7)");
    wait_for_view(&browser, "gpu2-6");
    assert_eq!(browser.texts("nav a"), ["Overview", "rack2"]);
    assert_eq!(browser.texts("#records tbody tr").len(), 4);
    browser.click("#records tbody a");
    browser.wait_for("#record h2", "10.0.3.6 QP 0x13");
    browser.wait_for("#record dl div", "Retransmissions123,456");
    browser.wait_for("#record dl div", "Window250 kB");
    wait_for_view(&browser, "gpu2-6");
    browser.screenshot("record");

    browser.enter("#find", "gpu9");
    browser.wait_for(".notice", "no node is called gpu9");
    browser.assert_clean();

    drop(served);
    let began = Instant::now();
    // Not `wait_for`, as the console now tells of each refused connection.
    while browser.texts("#state") != ["no answer"] {
        assert!(began.elapsed() < PATIENCE, "it still looks live");
    }
}

#[test]
fn names_stay_text() {
    const HOSTILE: &str =
        "</script><img src=/x onerror=alert(1)><a href=/x>\"'&lt;#&node=%{x}$$y$$ü";
    let mut world = World::new(3, 4, HOSTILE);
    world.is_losing = true;
    world.run(5);
    let served = Served::new(world);
    let browser = Browser::open(&served.address);
    let check = |title: &str| {
        wait_for_view(&browser, title);
        assert!(browser.texts("img, svg a, a[href='/x']").is_empty());
        assert!(browser.texts(".tile b").iter().all(|name| name.starts_with(HOSTILE)));
        browser.wait_for("#heat-map .ytick", "</script><…");
        browser.wait_for("#map .annotation", "</script><…");
        assert_eq!(browser.eval("document.documentElement.scrollWidth <= innerWidth"), json!(true));
    };
    check("Cluster");
    browser.click(".tile:nth-child(2)");
    check(&format!("{HOSTILE}rack1"));
    browser.screenshot("hostile");
    browser.click(".tile:nth-child(3)");
    check(&format!("{HOSTILE}gpu1-2"));
    browser.click("#records tbody a");
    browser.wait_for("#record dd", &format!("{HOSTILE}train.py"));
    check(&format!("{HOSTILE}gpu1-2"));
    browser.enter("#find", &format!("{HOSTILE}nobody"));
    browser.wait_for(".notice", &format!("{HOSTILE}nobody"));
    browser.assert_clean();
}

#[test]
fn one_sick_link_among_ten_thousand_nodes_is_the_first_thing_listed() {
    let mut world = World::new(250, 40, "");
    world.silent.push((200, 3));
    world.racks[200].expect(["gpu200-3"]);
    world.run(2);
    world.is_losing = true;
    world.run(3);
    let served = Served::new(world);
    let browser = Browser::open(&served.address);
    wait_for_view(&browser, "Cluster");
    assert_eq!(browser.texts(".vitals dd")[0], "5 sick1 silent, 9,994 well");
    assert_eq!(browser.texts("#attention li span")[0], "rack83 › gpu83-20");
    assert_eq!(browser.texts(".tile").len(), 250);
    assert_eq!(browser.texts(".tile.sick").len(), 3);
    assert!(browser.eval("document.querySelectorAll('*').length").as_u64().unwrap() < 3000);
    browser.screenshot("large");

    browser.click("#attention li a");
    wait_for_view(&browser, "rack83");
    assert_eq!(browser.texts("#attention li span")[0], "gpu83-20");
    browser.screenshot("large-rack");
    browser.assert_clean();
}
