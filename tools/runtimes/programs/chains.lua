-- LuaJIT names no Lua function for perf, so its traces call the chains in C.
local ffi = require "ffi"
ffi.cdef "void top_fn(void *between, long rounds);"
local chains = ffi.load "./libchains.so"
while os.clock() < 2 do
  for _ = 1, 500 do chains.top_fn(nil, 1) end
end
