/** Time zone abbreviations: those that PostgreSQL reads by default, and those that it writes. */

/** By minutes east of UTC. */
const BY_OFFSET: readonly (readonly [number, string])[] = [
  [-600, 'HST TAHT'],
  [-570, 'MART'],
  [-540, 'AKST GAMT'],
  [-480, 'AKDT PST'],
  [-420, 'MST PDT'],
  [-360, 'CST GALT MDT'],
  [-300, 'ACT CDT COT EST PET'],
  [-240, 'AMT AST BOT EDT'],
  [-210, 'NFT NST'],
  [-180, 'ADT BRA BRT CLST GFT PMST PYST UYT WGT'],
  [-150, 'NDT'],
  [-120, 'BRST FNT PMDT UYST WGST'],
  [-60, 'AZOT EGT FNST'],
  [0, 'AZOST EGST GMT UCT UT UTC WET Z ZULU'],
  [60, 'BST CET MET MEZ WAT WETDST'],
  [120, 'BDST CEST CETDST EET IST MEST MESZ METDST SAST'],
  [180, 'EAT EEST EETDST FET IDT'],
  [210, 'IRT'],
  [240, 'MSD MUT RET SCT'],
  [270, 'AFT'],
  [300, 'MUST MVT PKT TFT TJT UZT'],
  [345, 'NPT'],
  [360, 'ALMT BDT BTT KGST PKST UZST XJT YEKST'],
  [390, 'MMT'],
  [420, 'ALMST CXT ICT WAST'],
  [480, 'AWST BNT BORT CCT HKT MYT PHT WADT'],
  [525, 'ACWST'],
  [540, 'AWSST JAYT JST KST PWT ULAST WDT'],
  [570, 'ACST CAST'],
  [600, 'AEST CHUT DDUT KDT LIGT MPT PGT TRUT YAPT'],
  [630, 'ACDT ACSST CADT LHST SADT'],
  [660, 'AEDT AESST PONT VUT'],
  [720, 'FJT GILT MHT NZST NZT TVT WAKT WFT'],
  [765, 'CHAST'],
  [780, 'FJST NZDT TOT'],
  [825, 'CHADT'],
];

/** These have meant several offsets, and stand for whichever their zone had at the time. */
const BY_ZONE: Readonly<Record<string, string>> = {
  'America/Argentina/Buenos_Aires': 'ARST ART',
  'America/Asuncion': 'PYT',
  'America/Caracas': 'VET',
  'America/Guyana': 'GYT',
  'America/Santiago': 'CLT',
  'Antarctica/Davis': 'DAVT',
  'Antarctica/Mawson': 'MAWT',
  'Asia/Anadyr': 'ANAST ANAT',
  'Asia/Ashgabat': 'TMT',
  'Asia/Baku': 'AZST AZT',
  'Asia/Bishkek': 'KGT',
  'Asia/Colombo': 'LKT',
  'Asia/Irkutsk': 'IRKST IRKT',
  'Asia/Kamchatka': 'PETST PETT',
  'Asia/Krasnoyarsk': 'KRAST KRAT',
  'Asia/Magadan': 'MAGST MAGT',
  'Asia/Novosibirsk': 'NOVST NOVT',
  'Asia/Omsk': 'OMSST OMST',
  'Asia/Singapore': 'SGT',
  'Asia/Tbilisi': 'GEST GET',
  'Asia/Ulaanbaatar': 'ULAT',
  'Asia/Vladivostok': 'VLAST VLAT',
  'Asia/Yakutsk': 'YAKST YAKT',
  'Asia/Yekaterinburg': 'YEKT',
  'Asia/Yerevan': 'AMST',
  'Atlantic/Stanley': 'FKST FKT',
  'Australia/Lord_Howe': 'LHDT',
  'Europe/Moscow': 'MSK',
  'Europe/Volgograd': 'VOLT',
  'Indian/Chagos': 'IOT',
  'Pacific/Easter': 'EASST EAST',
  'Pacific/Fakaofo': 'TKT',
  'Pacific/Kiritimati': 'LINT',
  'Pacific/Kosrae': 'KOST',
  'Pacific/Niue': 'NUT',
  'Pacific/Rarotonga': 'CKT',
};

/** Seconds east of UTC, or the name of the zone whose history the abbreviation follows. */
export const ABBREVIATIONS: ReadonlyMap<string, number | string> = new Map<string, number | string>([
  ...BY_OFFSET.flatMap(([minutes, names]) => names.split(' ').map((name) => [name, minutes * 60] as const)),
  ...Object.entries(BY_ZONE).flatMap(([zone, names]) => names.split(' ').map((name) => [name, zone] as const)),
]);

/** The regions that have abbreviations, as `Intl` calls them, with those for standard and summer time. */
const BY_REGION: Readonly<Record<string, string>> = {
  Alaska: 'AKST AKDT',
  Atlantic: 'AST ADT',
  'Australian Central': 'ACST ACDT',
  'Australian Eastern': 'AEST AEDT',
  'Australian Western': 'AWST AWDT',
  British: 'GMT BST',
  Central: 'CST CDT',
  'Central Africa': 'CAT CAST',
  'Central European': 'CET CEST',
  'Central Indonesia': 'WITA',
  Chamorro: 'ChST',
  China: 'CST CDT',
  Cuba: 'CST CDT',
  'East Africa': 'EAT',
  Eastern: 'EST EDT',
  'Eastern European': 'EET EEST',
  'Eastern Indonesia': 'WIT',
  'Greenwich Mean': 'GMT',
  'Hawaii-Aleutian': 'HST HDT',
  'Hong Kong': 'HKT HKST',
  India: 'IST',
  Irish: 'IST',
  Israel: 'IST IDT',
  Japan: 'JST JDT',
  Korean: 'KST KDT',
  'Mexican Pacific': 'MST MDT',
  Moscow: 'MSK MSD',
  Mountain: 'MST MDT',
  'New Zealand': 'NZST NZDT',
  Newfoundland: 'NST NDT',
  Pacific: 'PST PDT',
  Pakistan: 'PKT PKST',
  Philippine: 'PST PDT',
  Samoa: 'SST',
  'South Africa': 'SAST',
  Taipei: 'CST CDT',
  'West Africa': 'WAT WAST',
  'Western European': 'WET WEST',
  'Western Indonesia': 'WIB',
  Yukon: 'MST',
};

/** From a name such as "Central European Summer Time". */
export function abbreviationOfLongName(longName: string): string | undefined {
  const region = longName.replace(/(?: Standard| Daylight| Summer)? Time$/, '');
  return BY_REGION[region]?.split(' ')[Number(/Daylight|Summer/.test(longName))];
}

export const SUMMER_ABBREVIATIONS: ReadonlySet<string> = new Set(
  `ACDT ACSST ADT AEDT AESST AKDT ALMST AWSST AZOST BDST BRST BST CADT CDT CEST CETDST CHADT CLST EDT
  EEST EETDST EGST FJST FNST IDT KDT KGST MDT MEST MESZ METDST MSD MUST NDT NZDT PDT PKST PMDT PYST
  SADT ULAST UYST UZST WADT WDT WETDST WGST YEKST`.split(/\s+/),
);
