-- Every operation on one queue. Sends, receives and settlements come in groups.
--
-- Each message is in one of four sorted sets, by when it is due or died, in microseconds. Changes
-- are gathered and written at the end, so that a group costs a few commands whatever its size.
-- Removals go first, after which a full server lets the rest through: it refuses only to add.

local WAITING, LEASED, PARKED, DEAD = 1, 2, 3, 4 -- Both states and places in KEYS.
local messages, bodies, clock = KEYS[5], KEYS[6], KEYS[7]
local token, may_have_run, OWN = ARGV[1], ARGV[2] == '1', 5
local CHUNK = 2000 -- Lua passes at most 8,000 arguments.

--- What is known of a message. The fields with numbers are stored, as MessagePack.
---@class Message
---@field id string
---@field was integer? The set that has it now.
---@field is_changed boolean?
local SET, DUE, SENT, DELIVERIES, ATTEMPTS, WOKEN, RECEIPT, SENDER, REPLY_TO, ERROR =
  1, 2, 3, 4, 5, 6, 7, 8, 9, 10

-- The queue's clock ticks at each change and never goes back, which breaks ties in order.
local time = redis.call('TIME')
local outside = tonumber(ARGV[4]) or time[1] * 1000000 + time[2] -- The broker may have its own clock.
local now = math.max(outside, tonumber(redis.call('GET', clock)) or 0)

---@type table<string, Message>, Message[], string[]
local known, changed, new_bodies = {}, {}, {}

--- Calls a command with any number of arguments, and gives the items of its answers.
local function bulk(command, key, args)
  local items = {}
  for first = 1, #args, CHUNK do
    local answer = redis.call(command, key, unpack(args, first, math.min(first + CHUNK - 1, #args)))
    if #args <= CHUNK then return answer end
    if type(answer) == 'table' then
      for i = 1, #answer do items[first + i - 1] = answer[i] end
    end
  end
  return items
end

local function push(list, one, other)
  local length = #list
  list[length + 1], list[length + 2] = one, other
end

---@param ids string[]
---@return Message[] # Those that exist.
local function load(ids)
  local found = {}
  for i, packed in ipairs(bulk('HMGET', messages, ids)) do
    if packed then
      local it = { cmsgpack.unpack(packed) }
      it.id, it.was = ids[i], it[SET]
      known[it.id], found[#found + 1] = it, it
    end
  end
  return found
end

--- Loads the messages of a group, each of whose operations has `size` arguments and an id first.
local function load_group(size)
  local ids = {}
  for i = OWN, #ARGV, size do ids[#ids + 1] = ARGV[i] end
  load(ids)
end

---@param it Message
local function touch(it)
  if not it.is_changed then it.is_changed, changed[#changed + 1] = true, it end
end

--- Moves a message to a set, or deletes it if that is false.
---@param it Message
local function put(it, set, delay)
  now = now + 1
  it[SET], it[DUE] = set, now + delay
  touch(it)
end

---@return number # When the first message is due.
local function first_due()
  local first = math.huge
  for set = WAITING, PARKED do
    first = math.min(first, tonumber(redis.call('ZRANGE', KEYS[set], 0, 0, 'WITHSCORES')[2]) or first)
  end
  return first
end

local function write()
  local left, entered, kept, gone = { {}, {}, {}, {} }, { {}, {}, {}, {} }, {}, {}
  local earliest = math.huge
  for _, it in ipairs(changed) do
    if it.was then push(left[it.was], it.id) end
    if it[SET] then
      push(entered[it[SET]], string.format('%d', it[DUE]), it.id)
      push(kept, it.id, cmsgpack.pack(unpack(it, SET, ERROR)))
      if it[SET] ~= DEAD and it[DUE] < earliest then earliest = it[DUE] end
    else
      push(gone, it.id)
    end
  end
  for set = WAITING, DEAD do bulk('ZREM', KEYS[set], left[set]) end
  for set = WAITING, DEAD do bulk('ZADD', KEYS[set], entered[set]) end
  bulk('HSET', messages, kept)
  bulk('HSET', bodies, new_bodies)
  bulk('HDEL', messages, gone)
  bulk('HDEL', bodies, gone)
  if #kept > 0 then
    redis.call('SET', clock, string.format('%d', now))
  elseif redis.call('EXISTS', messages) == 0 then
    redis.call('DEL', clock)
  end
  -- A receiver sleeps until the first message that it knows of, so only a new first concerns it.
  if #kept > 0 and redis.call('PUBSUB', 'NUMSUB', KEYS[1])[2] > 0 and earliest <= first_due() then
    redis.call('PUBLISH', KEYS[1], KEYS[1])
  end
end

--- The envelopes of messages. The state of one that is due is 0.
---@param list Message[]
local function show(list, are_leased)
  local ids, envelopes = {}, {}
  for i, it in ipairs(list) do ids[i] = it.id end
  for i, body in ipairs(bulk('HMGET', bodies, ids)) do
    local it = list[i]
    local is_due = not are_leased and it[SET] ~= DEAD and it[DUE] <= now
    envelopes[i] = { it.id, body, is_due and 0 or it[SET], it[DUE], it[SENT], it[DELIVERIES],
      it[ATTEMPTS], are_leased and it[RECEIPT], it[REPLY_TO], it[ERROR] }
  end
  return envelopes
end

local operations = {}

--- Answers 1 for each that is added, 0 if its id is taken, and -1 if the queue is full.
function operations.send()
  load_group(5)
  local answers, before = {}, nil
  for i = OWN, #ARGV, 5 do
    local id, body, reply_to, delay, capacity = unpack(ARGV, i, i + 4)
    local answer, sender = 1, token .. '.' .. #answers
    if capacity ~= '' and not before then
      before = redis.call('HLEN', messages) - redis.call('ZCARD', KEYS[DEAD])
    end
    if known[id] then
      answer = known[id][SENDER] == sender and 1 or 0
    elseif capacity ~= '' and before + #changed >= tonumber(capacity) then
      answer = -1
    else
      known[id] = { WAITING, 0, now, 0, 0, false, '', sender, reply_to, '', id = id }
      put(known[id], WAITING, delay)
      push(new_bodies, id, body)
    end
    answers[#answers + 1] = answer
  end
  return answers
end

--- Answers each with its envelopes and, if it gets none, the time until one is due or -1.
function operations.receive()
  local wanted, ids = 0, {}
  for i = OWN, #ARGV, 2 do wanted = wanted + ARGV[i] end
  for set = WAITING, PARKED do
    local ready = redis.call('ZRANGEBYSCORE', KEYS[set], '-inf', now, 'LIMIT', 0, wanted)
    for _, id in ipairs(ready) do ids[#ids + 1] = id end
  end
  local due, answers, first = load(ids), {}, nil
  table.sort(due, function(a, b) return a[DUE] < b[DUE] end)
  for i = OWN, #ARGV, 2 do
    local leased = {}
    for n = #changed + 1, math.min(#changed + ARGV[i], #due) do
      local it = due[n]
      it[DELIVERIES], it[ATTEMPTS] = it[DELIVERIES] + 1, it[ATTEMPTS] + 1
      it[WOKEN], it[RECEIPT] = false, token .. '.' .. n
      put(it, LEASED, ARGV[i + 1])
      leased[#leased + 1] = it
    end
    answers[#answers + 1] = { show(leased, true), -1 }
  end
  write()
  changed = {}
  for _, answer in ipairs(answers) do
    if #answer[1] == 0 then
      first = first or first_due()
      if first < math.huge then answer[2] = math.max(first - now, 0) end
    end
  end
  return answers
end

---@param it Message
local function act(it, action, delay, detail)
  if action == 'ack' then return put(it, false, 0) end
  if action == 'extend' then
    if detail ~= '' then it[ATTEMPTS] = 1 end
    return put(it, LEASED, delay)
  end
  if detail ~= '' then it[ERROR] = detail end
  if action == 'release' then it[ATTEMPTS] = it[ATTEMPTS] - 1 end
  if action == 'park' then
    it[ATTEMPTS] = 0
    return put(it, PARKED, it[WOKEN] and 0 or delay)
  end
  put(it, action == 'bury' and DEAD or WAITING, delay)
end

--- Answers 1 for each that is done, or that an attempt whose answer was lost seems to have done.
function operations.settle()
  load_group(5)
  local answers = {}
  for i = OWN, #ARGV, 5 do
    local id, receipt, action, delay, detail = unpack(ARGV, i, i + 4)
    local it = known[id]
    local is_done = it and it[RECEIPT] == receipt and it[SET] == LEASED
    if is_done then
      act(it, action, delay, detail)
    elseif may_have_run and action ~= 'extend' then
      is_done = it and it[RECEIPT] == receipt or not it and action == 'ack'
    end
    answers[#answers + 1] = is_done and 1 or 0
  end
  return answers
end

function operations.wake(id)
  local it = load({ id })[1]
  if not it or it[SET] == DEAD then return 0 end
  if it[SET] == LEASED then
    it[WOKEN] = true
    touch(it)
  elseif it[DUE] > now then
    put(it, WAITING, 0)
  end
  return 1
end

function operations.find(id) return show(load({ id }), false) end

function operations.remove(id)
  local it = load({ id })[1]
  if it then put(it, false, 0) end
  return it and 1 or 0
end

function operations.redrive(id)
  local it = load({ id })[1]
  if not it or it[SET] ~= DEAD then return 0 end
  it[ATTEMPTS] = 0
  put(it, WAITING, 0)
  return 1
end

--- Answers how many are due, and then how many others are in each set.
function operations.counts()
  local counts = { 0 }
  for set = WAITING, DEAD do
    local due = set == DEAD and 0 or redis.call('ZCOUNT', KEYS[set], '-inf', now)
    counts[1], counts[set + 1] = counts[1] + due, redis.call('ZCARD', KEYS[set]) - due
  end
  return counts
end

function operations.dead(limit)
  return show(load(redis.call('ZRANGEBYSCORE', KEYS[DEAD], '-inf', '+inf', 'LIMIT', 0, limit)), false)
end

function operations.parked()
  return redis.call('ZRANGEBYSCORE', KEYS[PARKED], string.format('(%d', now), '+inf')
end

function operations.purge()
  local purged = 0
  for set = WAITING, PARKED do
    local ids = redis.call('ZRANGE', KEYS[set], 0, -1)
    bulk('HDEL', messages, ids)
    bulk('HDEL', bodies, ids)
    redis.call('UNLINK', KEYS[set])
    purged = purged + #ids
  end
  write()
  return purged
end

local answer = operations[ARGV[3]](ARGV[OWN])
if #changed > 0 then write() end
return answer
