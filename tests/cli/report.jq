# What the tests say about a report. A lookup fails where there is nothing to find, and a comparison
# fails on anything but a number: to jq itself, null is less than every number.

def hot($name): first(.hotspots[] | select(.name | test("(^|::)" + $name + "(<.*>)?$"))) // error("no hotspot \($name)");
def caller($name): first(.callers[] | select(.name | test("(^|::)" + $name + "$")))
    // error("no caller \($name) among \([.callers[].name])");
def on_line($line): first(.lines[] | select(.line == $line)) // error("no line \($line) among \([.lines[].line])");
def part($key): first(.split[] | select(.key == $key)) // error("no part \($key)");
def finding($cause): first(.findings[] | select(.cause == $cause)) // error("no \($cause) among \([.findings[].cause])");
# The findings, but for those that other load on the machine brings about.
def own_findings: [.findings[] | select(.cause != "busy-node" and .cause != "oversubscription")];
def call($name): first(.mpi.calls[] | select(.name == $name)) // error("no call \($name)");
def counter($name): first(.counters[] | select(.event == $name)) // error("no counter \($name)");
def row($title): first((.stats // .) | .gauges[], .counters[] | select(.label == $title)) // error("no row \($title)");
def degraded($name): any(.degradations[]; .name == $name);
# But for the fall back to the timer, which is the machine's doing.
def undegraded: [.degradations[].name] - ["perf-unavailable"] == [];
def gap($words): any(.gaps[]; contains($words));
# The hottest function, with the time in the kernel left aside.
def hottest: first(.hotspots[] | select(.name != "[kernel]")) // error("no hotspot");
# Most of the function's time in the call tree lies below a box of that name.
def descends($name; $ancestor): .call_tree as $tree | [$tree[] | select(.name == $name)] |
    (map(select(any(recurse(.parent // empty | $tree[.]); .name == $ancestor)).seconds) | add) > (map(.seconds) | add) / 2;

# Unlike jq's own, these fail where there is nothing to look at.
def all(items; condition): [items | condition] | if length > 0 then index([null]) == null and index([false]) == null else error("`all` of nothing") end;
def all(condition): all(.[]; condition);

def between($low; $high): if ([., $low, $high] | all(type == "number" and (isnan | not))) and $low <= . and . <= $high then true
    else error("\(.) is not from \($low) to \($high)") end;
def at_most($high): between(-infinite; $high);
def near($want; $slack): between($want - $slack; $want + $slack);
# But for the rounding of the JSON's twelve digits.
def is($want): near($want; ($want | fabs) * 1e-9);
# What stand_in_pmu.c counts of faults.c, at 100,000 a fault. Starting a program takes up to 250 more.
def counts_faults($weight): . / $weight / 1e5 | between(25000; 25250);

# For live figures: within four standard errors of the truth. Chance misses that once in 16,000 times
# if samples fall independently, and less often if they come at even intervals, as firn's do.
# Too few samples would allow anything.
def standard_error($samples): if $samples >= 25 then 1 / ($samples | sqrt) else error("only \($samples) samples") end;
def is_share($truth; $samples): near($truth; 4 * ($truth * (1 - $truth) | sqrt) * standard_error($samples));
def is_amount($truth; $samples): near($truth; 4 * $truth * standard_error($samples));
# Each sample reads the pace of a steady loop, with a standard deviation of under half of it.
def is_steady_amount($truth; $samples): near($truth; 4 * $truth / 2 * standard_error($samples));

# Python. A function's costs are its own time, and that of the libraries and chores under it.
def python_part($key): first(.python.split[] | select(.key == $key)) // error("no Python part \($key)");
def charged_to($name): [.costs[] | select(.name == $name and .language == "python").seconds.value] | add // error("no cost of \($name)");
def python_line($line): first(.python.lines[] | select(.line == $line and (.file | test("/(split|train|waits)[.]py$")))) // error("no Python line \($line)");
