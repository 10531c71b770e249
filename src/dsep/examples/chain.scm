# A chain: mood and pet are dependent until friend is observed.
# In a good mood you tend to visit a friend, and on a visit you tend to pet their dog.
cheerful ~ bernoulli(1/2)
visit_if_cheerful ~ bernoulli(4/5)
visit_if_not ~ bernoulli(1/5)
pet_on_visit ~ bernoulli(9/10)
pet_otherwise ~ bernoulli(1/10)

mood = cheerful
friend = visit_if_cheerful if mood else visit_if_not
pet = pet_on_visit if friend else pet_otherwise
