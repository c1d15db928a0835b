// A `ShortFifo` of 2^3 words, read as its `count` and its `contents`, the oldest lowest.
(* hierconn *) wire [2:0] writing_q, reading_q, held_q;
(* hierconn *) wire occupied_q;
if (1) begin : items
    `include "words.svh"
end

wire [2:0] count = held_q;
wire [8*WIDTH-1:0] contents;
for (genvar i = 0; i < 8; i++) assign contents[i*WIDTH+:WIDTH] = items.word(reading_q + i);

wire consistent = writing_q == 3'(reading_q + count) && occupied_q == (count != 0);
