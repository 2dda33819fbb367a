/** Quickselect: puts the values that belong at a few places of an order there, without sorting the rest. */

/** Ranges this short are sorted outright. */
const SHORT_RANGE = 16;

function swap(values: Float64Array, a: number, b: number): void {
  const value = values[a];
  values[a] = values[b];
  values[b] = value;
}

/** Afterwards nothing in `[low, place)` is above `values[place]`, and nothing in `(place, high]` is below it. */
function select(values: Float64Array, place: number, low: number, high: number): void {
  while (high - low > SHORT_RANGE) {
    // A random pivot keeps the expected time linear whatever the input's order.
    const pivot = values[low + Math.floor(Math.random() * (high - low + 1))];
    let left = low;
    let right = high;
    while (left <= right) {
      while (values[left] < pivot) left++;
      while (values[right] > pivot) right--;
      if (left <= right) swap(values, left++, right--);
    }
    if (place <= right) high = right;
    else if (place >= left) low = left;
    else return;
  }
  for (let next = low + 1; next <= high; next++)
    for (let at = next; at > low && values[at - 1] > values[at]; at--) swap(values, at - 1, at);
}

/** NaN is greater than every number. */
export function selectPlaces(values: Float64Array, places: readonly number[], descending: boolean): void {
  let numbers = values.length;
  for (let at = numbers - 1; at >= 0; at--) if (values[at] !== values[at]) swap(values, at, --numbers);
  const ascending = places.map((place) => (descending ? values.length - 1 - place : place)).sort((a, b) => a - b);
  const selectAll = (from: number, to: number, low: number, high: number): void => {
    if (from >= to) return;
    const middle = (from + to) >> 1;
    const place = Math.min(Math.max(ascending[middle], low - 1), high + 1);
    if (place >= low && place <= high) select(values, place, low, high);
    selectAll(from, middle, low, Math.min(place - 1, high));
    selectAll(middle + 1, to, Math.max(place + 1, low), high);
  };
  selectAll(0, ascending.length, 0, numbers - 1);
  if (descending) values.reverse();
}
