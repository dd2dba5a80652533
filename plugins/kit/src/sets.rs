//! Disjoint sets of numbers.

pub struct Sets(Vec<u32>);

impl Sets {
    pub fn new(count: usize) -> Self {
        Self((0..count as u32).collect())
    }

    /// Adds the next number, in a set of its own.
    pub fn push(&mut self) -> u32 {
        self.0.push(self.0.len() as u32);
        self.0.len() as u32 - 1
    }

    /// A root is its own parent, and any other's is lower than itself.
    pub fn into_parents(self) -> Vec<u32> {
        self.0
    }

    /// The lowest number in its set.
    #[inline]
    pub fn root(&mut self, mut member: u32) -> u32 {
        while self.0[member as usize] != member {
            self.0[member as usize] = self.0[self.0[member as usize] as usize];
            member = self.0[member as usize];
        }
        member
    }

    /// Gives the two roots, the lower first, unless they were one already.
    pub fn join(&mut self, one: u32, other: u32) -> Option<[u32; 2]> {
        let (one, other) = (self.root(one), self.root(other));
        self.0[one.max(other) as usize] = one.min(other);
        (one != other).then_some([one.min(other), one.max(other)])
    }
}
