"""Every GPIO number of the box."""

I2S_BIT_CLOCK = 16  # PCM5102A BCK
I2S_WORD_CLOCK = I2S_BIT_CLOCK + 1  # LCK; rp2 allows no other
I2S_DATA = 18  # DIN
UNMUTE = 19  # XSMT, pulled down, so that the DAC is mute while the Pico boots

DISPLAY_I2C = 0
DISPLAY_DATA = 20  # SSD1306 SDA
DISPLAY_CLOCK = 21  # SCL

# In the order of tonebox_shared.keypad: 0 to 10, Stop, the response button. Each closes to ground.
KEYS = (2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14)
