-- Edits shop.yaml of examples/check with Neovim's own keys. It exits with 1 at the first surprise.

local function sleep(milliseconds)
  local running = coroutine.running()
  vim.defer_fn(function() coroutine.resume(running) end, milliseconds)
  coroutine.yield()
end

-- Neovim reads keys only while no script runs, so this yields where vim.wait would block.
local function expect(want, get)
  for _ = 1, 6000 do
    if vim.deep_equal(get(), want) then return end
    sleep(10)
  end
  error(("want %s, got %s"):format(vim.inspect(want), vim.inspect(get())), 2)
end

local press, line = vim.api.nvim_input, vim.api.nvim_get_current_line

local function diagnostics()
  local all = vim.tbl_map(function(d) return ("%d:%d %s"):format(d.lnum + 1, d.col + 1, d.message) end, vim.diagnostic.get(0))
  table.sort(all)
  return all
end

local function place() return vim.fn.expand("%:t") .. ": " .. vim.trim(line()) end

local function session()
  local tooFew = "6:3 spec.failover: Invalid value: needs at least 2 replicas"
  expect({ tooFew, '7:3 spec.evicton: unknown field\ndid you mean "eviction"?' }, diagnostics)

  -- The quick fix.
  vim.ui.select = function(items, _, choose) choose(items[1], 1) end
  press("7G^gra")
  expect("  eviction: lru", line)
  expect({ tooFew }, diagnostics)

  -- A field from the CRD.
  vim.o.completeopt = "menuone,noselect"
  press("orepl<C-x><C-o>")
  expect(1, vim.fn.pumvisible)
  press("<C-n><C-y>2<Esc>")
  expect("  replicas: 2", line)
  expect({}, diagnostics)

  -- A new mistake, after characters of several bytes.
  press("4Goannotations: {a: é😀, b: 1.10}<Esc>")
  expect(true, function() return #diagnostics() == 1 and vim.startswith(diagnostics()[1], "5:28 metadata.annotations") or diagnostics() end)
  press("$hgra")
  expect('  annotations: {a: é😀, b: "1.10"}', line)
  expect({}, diagnostics)

  -- Hover, and then the field's definition.
  press("/replicas<CR>K")
  expect(true, function()
    local window = vim.b.lsp_floating_preview
    return window ~= nil and table.concat(vim.api.nvim_buf_get_lines(vim.api.nvim_win_get_buf(window), 0, -1, true)):find("integer") ~= nil
  end)
  press("<C-]>")
  expect("crd.yaml: replicas: {type: integer, default: 1}", place)

  -- An unsaved change to the CRD shows in the other file.
  press(":%s/>= 2/>= 3/<CR>:buffer shop.yaml<CR>")
  expect({ (tooFew:gsub("^6", "7")) }, diagnostics)
end

coroutine.wrap(function()
  local ok, problem = pcall(session)
  if not ok then io.stderr:write(problem, "\n") end
  vim.cmd(ok and "qall!" or "cquit")
end)()
