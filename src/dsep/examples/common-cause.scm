# A common cause: umbrella and wet_ground are dependent until weather is observed.
# weather is 1 when it rains.
rain ~ bernoulli(3/10)
remembers ~ bernoulli(9/10)
cautious ~ bernoulli(1/5)
soaks ~ bernoulli(19/20)
sprinkler ~ bernoulli(1/10)

weather = rain
umbrella = remembers if weather else cautious
wet_ground = soaks if weather else sprinkler
