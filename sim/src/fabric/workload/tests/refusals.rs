use super::*;

#[test]
fn a_bad_part_is_refused_with_the_cause() {
    let cases = [
        ("permutaton:16MB", "no pattern and no file has this name; the patterns are permutation,"),
        ("file:absent.txt", "cannot read absent.txt"),
        ("incast", "as in `incast:16MB`"),
        ("incast:lots", "size: expected a size"),
        ("incast:0", "`0` is not from 1 byte to 1 TiB"),
        ("incast:2TB", "`2TB` is not from 1 byte to 1 TiB"),
        ("incast:1MB,sender=3", "`sender` is not one of its options, which are every, from,"),
        ("incast:1MB,senders=64", "senders: `64` is not a whole number from 1 to 63"),
        ("incast:1MB,senders", "senders: it needs `=` and a value"),
        ("incast:1MB,to=1,to=2", "to: it is given more than once"),
        ("incast:1MB,from=1,2", "`2` is not one of its options"),
        ("incast:1MB,from=1-64", "from: `64` is the number of none of the 64 hosts"),
        ("incast:1MB,from=9-1", "write 1-9"),
        ("incast:1MB,from=1-9+5", "host 5 is named twice"),
        ("incast:1MB,from=1-9/0", "`1-9/0` is not a host or a range"),
        ("incast:1MB,from=0,to=0", "different hosts"),
        ("incast:1MB,every=1ms", "needs `rounds=`"),
        ("incast:1MB,every=60min,rounds=3", "more than an hour"),
        ("incast:1MB,start=5", "start: expected a time"),
        ("incast:1MB,priority=8", "from 0 to 7"),
        ("incast:1MB,rounds=1000000", "63000000 messages, and the limit is 16777216"),
        ("flow:1MB,from=0-63", "different hosts"),
        ("flow:1MB,from=3,to=3", "different hosts"),
        ("permutation:1MB,shift=64", "host0 would send to itself"),
        ("permutation:1MB,from=0-7", "8 senders cannot be paired with 64 receivers"),
        ("ring:1MB,hosts=1", "different hosts"),
        ("ring:1MB,order=best", "is not one of cross-rack, rack, given"),
        ("parameter-server:1MB,servers=64", "a worker that is no server"),
        ("poisson:1MB..4KB", "write 4KB..1MB"),
        ("poisson:absent.txt", "`absent.txt` is no file, and no size or range"),
        ("poisson:1MB,load=0", "more than 0%"),
        ("poisson:1MB,load=50", "load: expected a share"),
        ("poisson:1,for=60min", "the limit is 16777216"),
    ];
    for (spec, cause) in cases {
        let refusal = refusal(spec);
        assert!(refusal.starts_with(&format!("workload `{spec}`: ")), "{refusal}");
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn limits_hold_for_all_parts_together() {
    let topology = fabric();
    assert_eq!(draw_on(&topology, &["flow:1"; 255], 1).messages[254].part, 254);
    for count in [0, 256] {
        let refusal = read(&topology, &vec!["flow:1"; count]).unwrap_err();
        assert!(matches!(refusal, WorkloadError::Parts(parts) if parts == count));
    }
    assert!(read(&topology, &["flow:1,rounds=10000000"; 1]).is_ok());
    assert!(read(&topology, &["flow:1,rounds=10000000"; 2]).is_err());
}
