function leaf_a(n) { let s = 0; for (let i = 0; i < n; i++) s = (s * 17 + i) | 0; return s; }
function leaf_b(n) { return JSON.stringify([n]).length; }
function middle_a(n) { return leaf_a(n) + 1; }
function middle_b(n) { return leaf_b(n) + 2; }
function outer_a(n) { return middle_a(n) + 3; }
function outer_b(n) { return middle_b(n) + 4; }
function top_fn() { let s = 0; for (let i = 0; i < 500; i++) s += outer_a(200) + outer_b(i); return s; }

for (const end = Date.now() + 2000; Date.now() < end;) top_fn();
