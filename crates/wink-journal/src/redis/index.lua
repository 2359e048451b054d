-- Enters a run in an index as its newest, unless it is there.

local newest = redis.call('ZRANGE', KEYS[1], -1, -1, 'WITHSCORES')[2] or 0
return redis.call('ZADD', KEYS[1], 'NX', newest + 1, ARGV[3])
