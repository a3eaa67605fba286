// The form for the common case: five numbers become a spec that sets three designs side by side.

const RUNS = 10000;
const FLOOR = 0.05;

const fraction = (percent) => Number((percent / 100).toPrecision(12));
const numbersOf = (form) => Object.fromEntries([...new FormData(form)].map(([name, text]) => [name, Number(text)]));

/** `write` gets the spec's text. */
export function offerPlanner(form, write) {
  form.oninput = () => {
    const { baseline, lift } = numbersOf(form);
    form.baseline.setCustomValidity(baseline > 0 ? "" : "The rate must be above 0.");
    const tooHigh = baseline * (1 + lift / 100) > 100 ? "This lifts the rate past 100%." : "";
    form.lift.setCustomValidity(lift > 0 ? tooHigh : "The lift must be above 0.");
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    write(plannedSpec(numbersOf(form)));
  };
}

function plannedSpec({ baseline, variants, lift, traffic, days }) {
  const rate = fraction(baseline);
  const arms = Array.from({ length: variants }, (_, arm) => {
    const chance = arm === 1 ? `"${rate} * (1 + $lift)"` : rate;
    return `    - {name: ${arm ? `variant ${arm}` : "control"}, family: bernoulli, p: ${chance}}`;
  });
  const floor = Math.min(FLOOR, Number((0.5 / variants).toPrecision(1)));
  return `name: A lift of ${lift}% on a rate of ${baseline}%
runs: ${RUNS}  # how often each test is simulated
steps: ${traffic * days}  # visitors in all
looks: {every: ${traffic}, unit: day}
grid:
  lift: [0, ${fraction(lift)}]  # 0 gives the false-positive rate
bandit:
  arms:
${arms.join("\n")}
agents:
  - name: fixed test  # an even split, judged once at the end
    policy: uniform
    stop: {rule: z_test, alpha: 0.05}
  - name: sequential test  # an even split that may stop on any day
    policy: uniform
    stop: {rule: z_test, alpha: 0.05, bounds: obrien_fleming}
  - name: bandit  # moves visitors to what looks best
    policy: thompson
    floor: ${floor}
    stop: {rule: posterior, superiority: 0.99}
record: {shares: true}
`;
}
