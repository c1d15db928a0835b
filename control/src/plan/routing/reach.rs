//! Which vertices of a growing graph lead to which, so that a cycle is seen before it is closed.

const WORD: usize = u64::BITS as usize;

/// The transitive closure: a row of bits for each vertex, which leads to itself too.
pub struct Reach {
    rows: Vec<Vec<u64>>,
}

impl Reach {
    pub fn new(vertices: usize) -> Self {
        let mut rows = vec![vec![0; vertices.div_ceil(WORD)]; vertices];
        rows.iter_mut().enumerate().for_each(|(own, row)| row[own / WORD] = 1 << (own % WORD));
        Self { rows }
    }

    pub fn leads(&self, from: usize, to: usize) -> bool {
        self.rows[from][to / WORD] >> (to % WORD) & 1 == 1
    }

    /// Adds an edge, and says whether it has closed a cycle.
    pub fn add(&mut self, from: usize, to: usize) -> bool {
        if !self.leads(from, to) {
            let beyond = self.rows[to].clone();
            for vertex in 0..self.rows.len() {
                if self.leads(vertex, from) && !self.leads(vertex, to) {
                    self.rows[vertex].iter_mut().zip(&beyond).for_each(|(own, more)| *own |= more);
                }
            }
        }
        self.leads(to, from)
    }
}
