-- Paid orders only.
CREATE TEMP TABLE paid AS SELECT * FROM orders WHERE status = '{{ params.status }}';
CREATE TEMP TABLE named AS SELECT c.name, p.* FROM paid p JOIN customers c ON c.id = p.customer_id;
CREATE TABLE staged AS SELECT name, sum(amount) AS revenue FROM named GROUP BY name;
