// Queue 8 is the express queue. The frames that leave have any lengths.
module proof(input clock, wanted, input [8:0] ready, input [8*7-1:0] weights, input [`MOVEMENT-1:0] left);
    wire [8:0] pick;
    wire picking;
    block dut(
        .weights_0(weights[0+:7]), .weights_1(weights[7+:7]), .weights_2(weights[14+:7]),
        .weights_3(weights[21+:7]), .weights_4(weights[28+:7]), .weights_5(weights[35+:7]),
        .weights_6(weights[42+:7]), .weights_7(weights[49+:7]), .*
    );

    // A pick shows a clock after it is made, and a weight applies a clock after it is set.
    reg [7:0] weighted = 0;
    reg [8:0] was_ready = 0, was_strict = 0;
    reg was_due = 0;
    always @(posedge clock) begin
        for (int i = 0; i < 8; i++) weighted[i] <= |weights[7*i+:7];
        was_ready <= ready;
        was_strict <= ready & ~{1'b0, weighted};
        was_due <= wanted && !picking;
    end
    // A weighted queue is picked.
    wire exercised = |(pick & ~was_strict);

    always @* begin
        one_pick: assert ($onehot0(pick) && picking == |pick);
        only_a_ready_queue: assert (!(pick & ~was_ready));
        only_when_due: assert (!pick || was_due);
        express_first: assert (!(was_due && was_ready[8]) || pick[8]);
        then_the_highest_strict:
            assert (!(was_due && was_strict) || (pick & was_strict) > (was_strict & ~pick));
    end
endmodule
