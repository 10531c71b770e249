# Neal's example with noise in every equation. The d-separation is still false.
# Each state of a loop variable is split in two: 0 into 0 and 1, and 1 into 2 and 3. A noise picks
# the half, and the equations ignore it.
U1, U2, U3, U4, U5, U6, U7 ~ bernoulli(1/2)

X1 = U1
X2: 0..3 = 2 * ((X1 + X3 // 2) % 2) + U2
X3: 0..3 = 2 * ((X1 + X2 // 2) % 2) + U3
X4 = U4
X5 = U5
X6: 0..3 = 2 * ((X2 // 2 + X4 + X5) * (X7 // 2 + 1) % 2) + U6
X7: 0..3 = 2 * ((X2 // 2 + X4 + X5) * (X6 // 2) % 2) + U7
