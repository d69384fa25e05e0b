/** A pipeline file's values: texts, lists and maps. */
export type Tree = string | Tree[] | { [key: string]: Tree };
export type Path = (string | number)[];

/** Stands for a secret that is typed into the file. */
export const MASK = '••••••';
