// Only the grants: the memory's ports are left open. Reader 2 is the host.
module proof(input clock, input [2:0] asks, urgent, input [`CELL-1:0] cell_0, cell_1, cell_2);
    wire [2:0] granted;
    wire [`CELL-1:0] started;
    block dut(
        .clock, .started,
        .requests_0({cell_0, urgent[0], asks[0]}), .granted_0(granted[0]),
        .requests_1({cell_1, urgent[1], asks[1]}), .granted_1(granted[1]),
        .requests_2({cell_2, urgent[2], asks[2]}), .granted_2(granted[2])
    );

    // The grants of the last four clocks, the latest lowest.
    reg [3*4-1:0] history = 0;
    reg [1:0] waited = 0;
    reg [`CELL-1:0] expected;
    always @(posedge clock) begin
        history <= {history, granted};
        waited <= asks & ~granted;
        expected <= granted[0] ? cell_0 : granted[1] ? cell_1 : cell_2;
    end
    wire [1:0] hurries = asks & urgent;
    // A port goes on with its frame although it is the other's turn.
    wire exercised = hurries[1] && waited[0] && asks[0];

    always @* begin
        assume (!(asks & urgent & ~history[3*3+:3]));

        one_grant: assert ($onehot0(granted));
        only_to_a_request: assert (!(granted & ~asks));
        never_idle: assert (|granted || !asks);
        urgent_port_never_waits: assert (!(hurries & ~granted[1:0]));
        waits_one_turn: assert (|hurries || !(waited & asks[1:0] & ~granted[1:0]));
        host_goes_last: assert (!granted[2] || !asks[1:0]);
        right_cell: assert (!history[2:0] || started == expected);
    end
endmodule
