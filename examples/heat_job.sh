#!/bin/sh
firn annotate setup
sleep 4
firn annotate solve
./heat 400
