-- Every operation on the sums of what agents spend. All their keys share one slot.
--
-- A run lies in another slot, so its entries follow its append in a second write. To survive a kill
-- between the two, each hold is noted in `holds` as "HANDLE RUN EPOCH". A hold that does not end with
-- the entries of its last append leaves its run in `uncounted`.
--
-- Lua's numbers are exact only up to 2^53, so larger ones are split into billions and the rest.

local state, holds, uncounted, days = unpack(KEYS, 1, 4)
local OWN_KEYS = 5 -- Where an operation's own keys begin.
local operation, caller = ARGV[3], ARGV[4]
local OWN = 5 -- Where its own arguments begin.
local BILLION, LARGEST = 1e9, '9223372036854775807'
-- How long a handle may be absent, and still come back. It gives up after 30 seconds.
local RETURN_SECONDS = 300
local PAGE = 1000

--- After a command that can only free memory, a full server lets the rest of the script through.
local function pass_if_full() redis.call('HDEL', state, '') end

local function text(number) return string.format('%.0f', number) end

---@param digits string|false
local function split(digits)
  digits = digits or '0'
  return tonumber(digits:sub(1, -10)) or 0, tonumber(digits:sub(-9))
end

--- Adds to a sum, which stays between 0 and `LARGEST`.
local function add(sums, field, change)
  if change == 0 then return end
  local sum = redis.pcall('HINCRBY', sums, field, text(change))
  if type(sum) == 'table' then
    redis.call('HSET', sums, field, LARGEST)
  elseif sum < 0 then
    redis.call('HSET', sums, field, 0)
  end
end

--- Stores the entries from argument `at` on. Each has its day, its member of `days`, its name and
--- the JSON `[records, figures...]`, and as keys the day's sums and entries.
local function put(at)
  local names = cjson.decode(ARGV[at])
  for key = OWN_KEYS, #KEYS, 2 do
    local sums, entries = KEYS[key], KEYS[key + 1]
    local day, member, name, json = unpack(ARGV, at + 1, at + 4)
    at = at + 4
    local stored = redis.call('HGET', entries, name)
    local old, new = stored and cjson.decode(stored) or {}, cjson.decode(json)
    if not stored or old[1] <= new[1] then
      redis.call('HSET', entries, name, json)
      for i, field in ipairs(names) do add(sums, field, new[i + 1] - (old[i + 1] or 0)) end
      if not stored then redis.call('ZADD', days, day, member) end
    end
  end
end

--- Lists the runs that `handle` holds as uncounted.
local function abandon(handle)
  local from = '[' .. handle .. ' '
  repeat
    local page = redis.call('ZRANGEBYLEX', holds, from, '(' .. handle .. '!', 'LIMIT', 0, PAGE)
    for _, hold in ipairs(page) do
      redis.call('SADD', uncounted, hold:match(' (%S+)'))
      from = '(' .. hold
    end
  until #page < PAGE
end

--- Abandons the holds of a handle when it is first missed. It may have only lost its connection,
--- so they are kept until it cannot return, and then abandoned once more.
local function watch(handle, now)
  local field = 'absent:' .. handle
  if redis.call('PUBSUB', 'NUMSUB', handle)[2] > 0 then return redis.call('HDEL', state, field) end
  local since = tonumber(redis.call('HGET', state, field))
  if since and now < since + RETURN_SECONDS then return end
  pass_if_full()
  abandon(handle)
  if not since then return redis.call('HSET', state, field, now) end
  redis.call('ZREMRANGEBYLEX', holds, '[' .. handle .. ' ', '(' .. handle .. '!')
  redis.call('HDEL', state, field)
end

local operations = {}

--- Answers whether the hold is new, and whether the older runs are known.
function operations.hold(run, epoch)
  local added = redis.call('ZADD', holds, 0, caller .. ' ' .. run .. ' ' .. epoch)
  return { added, redis.call('HEXISTS', state, 'older') }
end

--- Stores the entries of an append. `hold` is `kept`, `ended` or `abandoned`.
function operations.append(run, epoch, hold, is_uncounted)
  local member = caller .. ' ' .. run .. ' ' .. epoch
  redis.call('HDEL', state, 'absent:' .. caller) -- This also passes if the server is full.
  put(OWN + 4)
  local was_held = redis.call('ZREM', holds, member) == 1
  if hold == 'kept' then redis.call('ZADD', holds, 0, member) end
  if is_uncounted == '1' or hold == 'abandoned' and was_held then redis.call('SADD', uncounted, run) end
end

function operations.count(run)
  redis.call('SREM', uncounted, run) -- This also passes if the server is full.
  put(OWN + 1)
end

--- Answers with some runs, and the score up to which the index of runs has yet to be listed.
function operations.uncounted(limit)
  local now, from = tonumber(redis.call('TIME')[1]), '-'
  while true do
    local hold = redis.call('ZRANGEBYLEX', holds, from, '+', 'LIMIT', 0, 1)[1]
    if not hold then break end
    local handle = hold:match('%S+')
    watch(handle, now)
    from = '(' .. handle .. '!'
  end
  return { redis.call('SRANDMEMBER', uncounted, limit), redis.call('HGET', state, 'older') }
end

--- Lists the runs that follow as uncounted, and moves `older`, unless another handle has moved it.
function operations.older(from, to)
  if (redis.call('HGET', state, 'older') or '') ~= from then return end
  pass_if_full()
  for i = OWN + 2, #ARGV do redis.call('SADD', uncounted, ARGV[i]) end
  redis.call('HSET', state, 'older', to)
end

--- Answers whether it is granted, the day's two costs, and after a refusal the largest holders.
function operations.reserve(run, amount, limit, most_holders)
  local sums, reserved = KEYS[OWN_KEYS], KEYS[OWN_KEYS + 1]
  local stored = redis.call('HMGET', sums, 'cost', 'delegated_cost', 'reserved_high', 'reserved_low')
  local old, new = tonumber(redis.call('ZSCORE', reserved, run) or 0), tonumber(amount)
  local old_high, old_low = split(text(old))
  if limit ~= '' then
    local limit_high, limit_low = split(limit)
    local high = tonumber(stored[3] or 0) - old_high - limit_high
    local low = tonumber(stored[4] or 0) - old_low - limit_low
    for _, digits in ipairs({ amount, stored[1], stored[2] }) do
      local billions, rest = split(digits)
      high, low = high + billions, low + rest
    end
    if high * BILLION + low > 0 then
      return { 0, stored[1], stored[2], redis.call('ZREVRANGE', reserved, 0, most_holders) }
    end
  end
  if new ~= old then
    if new < old then redis.call('ZREM', reserved, run) end -- This also passes if the server is full.
    if new > 0 then redis.call('ZADD', reserved, text(new), run) end
    local new_high, new_low = split(text(new))
    add(sums, 'reserved_high', new_high - old_high)
    add(sums, 'reserved_low', new_low - old_low)
  end
  return { 1, stored[1], stored[2], {} }
end

return operations[operation](unpack(ARGV, OWN, OWN + 3))
