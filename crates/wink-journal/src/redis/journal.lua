-- Every operation on runs, each on one hash, which keeps it atomic even while its slot migrates.
--
-- The hash of an id has `home`, which is "FAMILY BRANCH": the id whose hash has that run, and its
-- branch there. Branch names are never reused. The first `start` records of a branch are those of
-- its `base`. The branch of a deleted run stays for as long, and as far, as forks need it.
--
-- Every answer is {status, home, value}. An operation refuses before it writes, and one that frees
-- memory begins with HDEL, after which a full server lets the rest through.

local hash = KEYS[1]
local token, may_have_run, operation, caller, id, home = unpack(ARGV, 1, 6)
local OWN = 7 -- Where an operation's own arguments begin.
local PAGE_RECORDS, PAGE_BYTES = 1000, 4 * 1024 * 1024

---@class Branch
---@field name string
---@field base string?
---@field start integer
---@field length integer
---@field blobs integer How many it has brought.
---@field epoch integer
---@field writer string The channel of the handle whose epoch it is.
---@field parent string
---@field append string? The token of the last append, by which its retry is known.
---@field claim string? Likewise.
---@field deleted boolean?

local function get(field) return redis.call('HGET', hash, field) end
local function set(field, value) redis.call('HSET', hash, field, value) end
local function drop(...) redis.call('HDEL', hash, ...) end

--- Adds to a count, which is not kept at zero.
---@return integer
local function count(field, change)
  local now = redis.call('HINCRBY', hash, field, change)
  if now == 0 then drop(field) end
  return now
end

---@return Branch?
local function branch(name)
  local json = name and get(name)
  return json and cjson.decode(json) or nil
end

local function save(it) set(it.name, cjson.encode(it)) end

---@return Branch?
local function run_at(place)
  local it = branch(place:match(' (.*)'))
  return it and not it.deleted and it or nil
end

--- Iterates over a branch and its bases, each with where its share of the journal ends.
---@param it Branch
local function line(it)
  local ends = math.huge
  return function()
    local this, limit = it, ends
    if this then it, ends = branch(this.base), this.start end
    return this, limit
  end
end

---@param it Branch
local function is_held(it)
  return get(it.name .. ':held') and redis.call('PUBSUB', 'NUMSUB', it.writer)[2] > 0
end

--- Writes the append whose `release`, summary, count of records, records and blobs are from `at`.
---@param it Branch
local function extend(it, at)
  local name, seq, first_blob = it.name, it.length, at + 3 + ARGV[at + 2]
  it.length, it.append = seq + ARGV[at + 2], token
  for i = at + 3, first_blob - 1 do set(name .. ':record:' .. (seq + i - at - 3), ARGV[i]) end
  for i = first_blob, #ARGV, 2 do
    local digest = ARGV[i]
    if redis.call('HSETNX', hash, name .. ':has:' .. digest, seq) == 1 then
      it.blobs = it.blobs + 1
      set(name .. ':blob:' .. it.blobs, digest)
      if count('uses:' .. digest, 1) == 1 then set('blob:' .. digest, ARGV[i + 1]) end
    end
  end
  if ARGV[at + 1] ~= '' then set(name .. ':summary', ARGV[at + 1]) end
  save(it)
  if ARGV[at] == '1' then drop(name .. ':held') end
end

--- Frees what no fork needs of a deleted branch, and then of the deleted bases that only it needed.
---@param it Branch?
local function free(it)
  while it and it.deleted do
    local name = it.name
    drop(name .. ':held', name .. ':summary')
    while it.length > it.start and not get(name .. ':forks:' .. it.length) do
      it.length = it.length - 1
      drop(name .. ':record:' .. it.length)
    end
    local needed = it.length > it.start and it.length or 0
    while it.blobs > 0 do
      local digest = get(name .. ':blob:' .. it.blobs)
      if tonumber(get(name .. ':has:' .. digest)) < needed then break end
      drop(name .. ':blob:' .. it.blobs, name .. ':has:' .. digest)
      if count('uses:' .. digest, -1) == 0 then drop('blob:' .. digest) end
      it.blobs = it.blobs - 1
    end
    if needed > 0 then return save(it) end
    if it.base then count(it.base .. ':forks:' .. it.start, -1) end
    drop(name)
    it = branch(it.base)
  end
end

--- Whether the id may be given to `home`. `stale` is a home that is known to be deleted.
local function is_unnamed(stale)
  local current = get('home')
  return not current or current == stale or current == home
end

--- The operations that need no stored run.
local unstored = {}

function unstored.create(stale, parent, from, epoch, seq)
  local family, name = home:match('(.*) (.*)')
  if get(name) then return 'ok' end
  if family == id and not is_unnamed(stale) then return 'exists' end
  local it = { name = name, start = tonumber(seq), length = tonumber(seq), blobs = 0 }
  it.epoch, it.writer, it.parent = tonumber(epoch), caller, parent
  if it.start > 0 then
    local source = run_at(from)
    if not source then return 'no parent' end
    if source.length < it.start then return 'too short', source.length end
    while source.start >= it.start do source = branch(source.base) end
    it.base = source.name
    count(it.base .. ':forks:' .. it.start, 1)
  end
  set(name .. ':held', 1)
  extend(it, OWN + 5)
  if family == id then set('home', home) end
  return 'ok'
end

function unstored.name(stale)
  if not is_unnamed(stale) then return 'exists' end
  set('home', home)
  return 'ok'
end

function unstored.unname()
  if get('home') == home then drop('home') end
  return 'ok'
end

--- The operations on a stored run, each of which gets its branch first.
---@type table<string, fun(it: Branch, ...: string): string, any>
local stored = {}

function stored.append(it, epoch, seq)
  if it.append == token then return 'ok' end
  if it.epoch ~= tonumber(epoch) or it.writer ~= caller or it.length ~= tonumber(seq) then
    return 'fenced'
  end
  extend(it, OWN + 2)
  return 'ok'
end

function stored.claim(it, take_over)
  if it.claim == token then return 'ok', it.epoch end
  local was_held, writer = is_held(it), it.writer
  if was_held and take_over == '0' then return 'held' end
  it.epoch, it.writer, it.claim = (it.epoch + 1) % 2 ^ 32, caller, token
  save(it)
  set(it.name .. ':held', 1)
  if was_held then redis.call('PUBLISH', writer, id) end
  return 'ok', it.epoch
end

function stored.release(it, epoch)
  if it.epoch == tonumber(epoch) and it.writer == caller then drop(it.name .. ':held') end
  return 'ok'
end

function stored.writes(it, epoch)
  return it.epoch == tonumber(epoch) and it.writer == caller and 'ok' or 'fenced'
end

function stored.show(it)
  return 'ok', { get(it.name .. ':summary'), it.parent, is_held(it) and 1 or 0 }
end

function stored.read(it, from)
  local shares, records, bytes, seq = {}, {}, 0, tonumber(from)
  for part, ends in line(it) do
    if ends <= seq then break end
    shares[#shares + 1] = { part.name, math.min(ends, it.length) }
  end
  for i = #shares, 1, -1 do
    while seq < shares[i][2] and #records < PAGE_RECORDS and bytes < PAGE_BYTES do
      local record = get(shares[i][1] .. ':record:' .. seq) or ''
      records[#records + 1], bytes, seq = record, bytes + #record, seq + 1
    end
  end
  return 'ok', { it.length, records }
end

function stored.blob(it, digest)
  for part, ends in line(it) do
    local seq = get(part.name .. ':has:' .. digest)
    if seq and tonumber(seq) < ends then return 'ok', get('blob:' .. digest) end
  end
  return 'ok'
end

function stored.blobs(it)
  local digests = {}
  for part, ends in line(it) do
    for i = 1, part.blobs do
      local digest = get(part.name .. ':blob:' .. i)
      if tonumber(get(part.name .. ':has:' .. digest)) >= ends then break end
      digests[#digests + 1] = digest
    end
  end
  return 'ok', digests
end

function stored.delete(it, even_if_held)
  if even_if_held == '0' and is_held(it) then return 'held' end
  it.deleted = true
  free(it)
  return 'ok'
end

local function perform()
  if unstored[operation] then return unstored[operation](unpack(ARGV, OWN, OWN + 4)) end
  if home == '' then
    home = get('home') or ''
    if home ~= '' and home:match('(.*) ') ~= id then return 'elsewhere' end
  end
  local it = run_at(home)
  if it then return stored[operation](it, unpack(ARGV, OWN, OWN + 1)) end
  return operation == 'delete' and may_have_run == '1' and 'ok' or 'missing'
end

local status, value = perform()
return { status, home, value or false }
