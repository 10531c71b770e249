# A common effect: the coins X and Z are independent until Y, or its descendant W, is observed.
# Y is true when two fair coins agree. W reports Y, wrongly one time in ten.
first_toss, second_toss ~ bernoulli(1/2)
misreport ~ bernoulli(1/10)

X = first_toss
Z = second_toss
Y = X == Z
W = Y ^ misreport
