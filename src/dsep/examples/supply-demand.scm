# A linear loop, where d-separation holds: income and cost are independent given price and quantity.
# Buyers pay more as income rises and less as quantity does. Sellers offer more at a higher price.
income_shock, cost_shock, demand_shock, supply_shock ~ normal(0, 1)

income = income_shock
cost = cost_shock
price = 0.8 * income - 0.5 * quantity + demand_shock
quantity = 0.6 * price - 0.7 * cost + supply_shock
