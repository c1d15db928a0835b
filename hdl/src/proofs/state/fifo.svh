// A `Fifo` of 2^3 items, read as its `count` and its `contents`, the oldest lowest.
(* hierconn *) wire [13:0] writing_q, reading_q, held_q;
(* hierconn *) wire [1:0] fetching_q;
if (1) begin : items
    (* hierconn *) wire [WIDTH-1:0] fetched, read_data;
    `include "words.svh"
end
if (1) begin : prefetched
    `include "short_fifo.svh"
end

// The items are in the short queue, then in the RAM's two registers, then in the RAM.
wire [3:0] before_fetched = prefetched.count + fetching_q[1];
wire [3:0] before_stored = before_fetched + fetching_q[0];
wire [3:0] count = held_q;
wire [3:0] stored = count - before_stored;
wire [8*WIDTH-1:0] contents;
for (genvar i = 0; i < 8; i++)
    assign contents[i*WIDTH+:WIDTH] =
        i < prefetched.count ? prefetched.contents[i*WIDTH+:WIDTH]
        : i < before_fetched ? items.read_data
        : i < before_stored ? items.fetched
        : items.word(reading_q - before_stored + i);

wire consistent = prefetched.consistent && held_q <= 8 && before_stored <= 6
    && before_stored <= count && writing_q == 14'(reading_q + stored);

// Whether the items are far enough along, given the pushes of the last three clocks, the latest
// lowest. None is early, and one that is late has enough before it to cover its fetch.
function on_time(input [2:0] pushed);
    reg [3:0] ripe;
    begin
        ripe = count - pushed[0] - pushed[1] - pushed[2];
        on_time = ripe <= count && prefetched.count <= ripe
            && before_fetched <= ripe + pushed[2] && stored >= pushed[0]
            && (prefetched.count >= 1 || prefetched.count == ripe)
            && (before_fetched >= 2 || before_fetched == ripe + pushed[2])
            && (before_stored >= 3 || stored == pushed[0]);
    end
endfunction
