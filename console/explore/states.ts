/** The postal codes of the US states by FIPS number, from 1. */
export const POSTAL =
  'AL AK - AZ AR CA - CO CT DE DC FL GA - HI ID IL IN IA KS KY LA ME MD MA MI MN MS MO MT NE NV NH NJ NM NY NC ND OH OK OR PA - RI SC SD TN TX UT VT VA - WA WV WI WY'.split(
    ' ',
  );

/** Those that the map has. */
export const STATES = POSTAL.filter((code) => code !== '-');
