/** The names of units, as intervals, `extract` and `date_trunc` spell them. */
const SPELLINGS = {
  microsecond: 'microsecon us usec usecond useconds usecs',
  millisecond: 'millisecon ms msec msecond mseconds msecs',
  second: 'second seconds s sec secs',
  minute: 'minute minutes m min mins',
  hour: 'hour hours h hr hrs',
  day: 'day days d',
  week: 'week weeks w',
  month: 'month months mon mons',
  quarter: 'quarter qtr',
  year: 'year years y yr yrs',
  decade: 'decade decades dec decs',
  century: 'century centuries c cent',
  millennium: 'millennium millennia mil mils',
  timezone: 'timezone',
  timezone_hour: 'timezone_h',
  timezone_minute: 'timezone_m',
};

export type Unit = keyof typeof SPELLINGS;

/** PostgreSQL reads no further into a unit's name. */
const SIGNIFICANT_LETTERS = 10;

const bySpelling = new Map(
  Object.entries(SPELLINGS).flatMap(([unit, words]) => words.split(' ').map((word) => [word, unit as Unit] as const)),
);

/** `word` is in lower case. */
export function unitNamed(word: string): Unit | undefined {
  return bySpelling.get(word.slice(0, SIGNIFICANT_LETTERS));
}
