/** A day in the shop. It changes the products 1 to 5, adds 0, and deletes 6. */
export const EDITS = [
  "update product set name = 'The Director''s Cut' where id = 1",
  "update variant set price = 1.99 where product_id = 2 and format = 'DVD'",
  "insert into variant values (3, 'VHS', 'F3-9', 2.49, 1)",
  'delete from variant where product_id = 4',
  'delete from product_category where product_id = 5',
  "insert into product values (0, 'Opening Night', 'A shop opens.', 'Holt Films', 'G', 88, '2026-03-01', true)",
  "insert into variant values (0, 'DVD', 'F0-1', 14.99, 40)",
  'delete from product where id = 6',
];
