/** The powers of ten that a double holds exactly. */
const POWERS = Array.from({ length: 23 }, (_, exponent) => Number(`1e${exponent}`));

/** Each value with the fewest digits that give it back as a 32-bit float, which halves its JSON. */
export function shortNumbers(vector: Float32Array): number[] {
  const numbers: number[] = new Array(vector.length);
  for (let at = 0; at < vector.length; at++) numbers[at] = shortest(vector[at] as number);
  return numbers;
}

function shortest(value: number): number {
  const whole = Math.floor(Math.log10(Math.abs(value))) + 1;
  // Where fewer than six digits do, six give those with zeros after them. Nine always do.
  for (let digits = 6; digits <= 9; digits++) {
    const scale = POWERS[digits - whole];
    const rounded = scale ? Math.round(value * scale) / scale : Number(value.toPrecision(digits));
    if (Math.fround(rounded) === value) return rounded;
  }
  return value;
}
