# Two linked loops with one solution, where a d-separation is false: X4 and X5 given X2.
# From Neal (2000), "On deducing conditional independence from d-separation in causal graphs
# with feedback", Journal of Artificial Intelligence Research 12.
U1, U4, U5 ~ bernoulli(1/2)

X1 = U1
X2 = (X1 + X3) % 2
X3 = (X1 + X2) % 2
X4 = U4
X5 = U5
X6 = (X2 + X4 + X5) * (X7 + 1) % 2
X7 = (X2 + X4 + X5) * X6 % 2
