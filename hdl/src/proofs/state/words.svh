// The eight words of a RAM. Each scope that includes a file of this folder bears the name of an
// instance, and Yosys joins a `hierconn` wire to the design's wire of the same path.
(* hierconn *) wire [WIDTH-1:0]
    \words[0] , \words[1] , \words[2] , \words[3] , \words[4] , \words[5] , \words[6] , \words[7] ;

function [WIDTH-1:0] word(input [2:0] address);
    case (address)
        0: word = \words[0] ;
        1: word = \words[1] ;
        2: word = \words[2] ;
        3: word = \words[3] ;
        4: word = \words[4] ;
        5: word = \words[5] ;
        6: word = \words[6] ;
        7: word = \words[7] ;
    endcase
endfunction
