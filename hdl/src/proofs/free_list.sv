module proof #(WIDTH = `CELL) (input clock, take, give, input [WIDTH-1:0] given);
    wire available;
    wire [WIDTH-1:0] first_free;
    wire [WIDTH:0] in_use;
    block dut(.*);
    if (1) begin : dut
        (* hierconn *) wire [WIDTH:0] fresh_q;
        (* hierconn *) wire taken_q;
        if (1) begin : recycled
            `include "fifo.svh"
        end
    end

    // The solver chooses which of the eight cells to watch, so what holds of it holds of each.
    (* anyconst *) reg [2:0] watched;
    reg is_used = 0, took = 0, ran_out = 0;
    reg [3:0] count = 0;
    reg [2:0] gave = 0;
    always @(posedge clock) begin
        if (give && given == watched) is_used <= 0;
        if (take && first_free == watched) is_used <= 1;
        count <= count + take - give;
        gave <= {gave, give};
        took <= take;
        ran_out <= ran_out || !available;
    end
    // It has run out, and hands out the cell again as another comes back.
    wire exercised = ran_out && take && first_free == watched && give;

    wire [7:0] is_watched, is_no_cell;
    for (genvar i = 0; i < 8; i++) begin
        wire [WIDTH-1:0] waiting = dut.recycled.contents[i*WIDTH+:WIDTH];
        assign is_watched[i] = i < dut.recycled.count && waiting[2:0] == watched;
        assign is_no_cell[i] = i < dut.recycled.count && waiting >= 8;
    end
    wire in_one_place = $onehot({watched >= dut.fresh_q, is_used, is_watched});

    always @* begin
        assume (!take || available);
        assume (!give || count > 0 && given < 8 && (given != watched || is_used));

        never_a_cell_in_use:
            assert (!available || first_free < 8 && !(first_free == watched && is_used));
        // A cell that comes back can be had four clocks later.
        loses_none: assert (available == (count + $countones(gave) < 8));
        // A cell counts from the second clock after it is taken.
        exact_in_use: assert (in_use == count - took);

        invariant: assert (dut.recycled.consistent && dut.recycled.on_time(gave)
            && in_one_place && !is_no_cell && dut.taken_q == took && took <= count
            && dut.fresh_q <= 8 && count + dut.recycled.count == dut.fresh_q);
    end
endmodule
