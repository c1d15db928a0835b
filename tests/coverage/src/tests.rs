use super::{Coverage, instrument};

/// Two copies of a block with a register of five bits.
fn design() -> String {
    let lane = |name: &str| {
        format!(
            "module {name}(clock);
                {name}_count count(
                );
                always @(*) begin
                    count_d = count_q;
                    if (up) begin
                        count_d = count_q + 1;
                    end
                    else if (clear) begin
                        case (mode)
                            0:
                                begin
                                    count_d = 0;
                                end
                        endcase
                    end
                end
            endmodule
            module {name}_count(d,q,clock);
                output reg  [4:0] q;
                always @(posedge clock) begin
                    q <= d;
                end
            endmodule\n"
        )
    };
    let top = "module heddle_core(clock);
        heddle_core_lanes_0 lanes_0(
        );
        heddle_core_lanes_1 lanes_1(
        );
    endmodule\n";
    [top.into(), lane("heddle_core_lanes_0"), lane("heddle_core_lanes_1")].concat()
}

#[test]
fn each_arm_and_register_gets_a_probe() {
    let verilog = instrument(&design());
    for expected in [
        "if (up) begin\nprobe_1 = 1;\ncount_d = count_q + 1;\nend\nelse if (clear) begin\n",
        "0:\nbegin\nprobe_3 = 1;\n",
        "endcase\nend\nelse probe_4 = 1;\nend\n",
        "reg [4:0] probe_0;",
        "probe_0 |= q & ~d;",
        "lanes_0.count.probe_0, lanes_0.probe_0, lanes_0.probe_1,",
    ] {
        assert!(verilog.contains(expected), "{expected:?} is not in\n{verilog}");
    }
}

#[test]
fn simulations_add_up_and_copies_are_counted_both_apart_and_merged() {
    let verilog = design();
    let mut coverage = Coverage::new(&verilog);
    for values in ["01 1 1 0 0 0 00 1 0 0 0 0", "00 1 0 0 0 0 12 1 0 0 0 1"] {
        coverage.add(&values.replace(' ', "\n")).unwrap();
    }
    let report = Vec::from_iter(coverage.to_string().split_whitespace()).join(" ");
    for expected in [
        "lanes_*: count.q: 2 of 5: 2-3 Branches",
        "taken: lanes_*: if (clear) { } lanes_*: case (mode) 0: { count_d = 0; } Each",
        "all 3 of 6 50.0% 2 of 8 25.0% 3 of 10 30.0%",
        "all 2 of 3 66.6% 2 of 4 50.0% 3 of 5 60.0%",
    ] {
        assert!(report.contains(expected), "{expected:?} is not in\n{coverage}");
    }
}

#[test]
fn the_values_of_another_design_are_refused() {
    let error = Coverage::new(&design()).add("1\n0\n").unwrap_err();
    assert_eq!(error.to_string(), "it has 2 probes, but this design has 12");
}
