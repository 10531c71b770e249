# A nonlinear loop, where a d-separation is false: X and Y given W and Z.
# From Spirtes (1995), "Directed cyclic graphical representations of feedback models", UAI 11.
UX, UY, E1, E2 ~ normal(0, 1)

X = UX
Y = UY
W = X * Z + E1
Z = Y * W + E2
