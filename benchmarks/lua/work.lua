local function fib(n)
  if n < 2 then return n end
  return fib(n - 1) + fib(n - 2)
end
print("calls", fib(28))

local composite, primes = {}, 0
for i = 1, 400000 do composite[i] = false end
for i = 2, #composite do
  if not composite[i] then
    primes = primes + 1
    for j = i + i, #composite, i do composite[j] = true end
  end
end
print("arrays", primes)

local Vector = {}
Vector.__index = Vector
function Vector.new(x, y) return setmetatable({ x = x, y = y }, Vector) end
function Vector:plus(other) return Vector.new(self.x + other.x, self.y + other.y) end
local position, step = Vector.new(0, 0), Vector.new(0.5, 2)
for _ = 1, 150000 do position = position:plus(step) end
print("objects", position.x, position.y)

local words, seed = {}, 1
for i = 1, 30000 do
  seed = seed * 16807 % 2147483647
  words[i] = string.format("w%d", seed % 5000)
end
table.sort(words, function(a, b) return a < b end)
local counts, distinct = {}, 0
for word in table.concat(words, " "):gmatch("%w+") do
  if not counts[word] then distinct = distinct + 1 end
  counts[word] = (counts[word] or 0) + 1
end
print("strings", distinct, words[1])
