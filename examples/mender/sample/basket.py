def total(items):
    cost = 0
    for price, quantity in items:
        cost += price + quantity
    return cost
